"""The request that installs a project's lock."""

from pathlib import Path

from packaging.requirements import Requirement
from packaging.version import Version

from canary._util.errors import Conflict, NotApplicable
from canary._util.words import listed
from canary.model.cell import Setup
from canary.model.pins import Request, Trust, name_of
from canary.packages.catalog import Catalog
from canary.project import workspace
from canary.project.project import POSSIBLE_LOCKS, Project
from canary.project.requirements import UNNAMED, local_folder
from canary.project.tasks import TEST_NAMES
from canary.project.text import read_pyproject, strings_at, table_at
from canary.resolve import locks


def _check_guess(path: Path, lock: locks.Lock, setup: Setup) -> None:
    """Refuse a guessed lock that does not fit: it may be for the docs, or long forgotten."""
    direct = setup.subject.dependencies(setup.python)

    def fits(name: str) -> bool:
        if not (locked := lock.packages.get(name)):
            return False
        return not locked.version or direct[name].specifier.contains(locked.version, True)

    if unfit := [name for name in setup.upstreams if name in direct and not fits(name)]:
        raise NotApplicable(
            f"{path.name} has no pin that fits {listed(unfit)}, so it is not taken for a lock"
        )


def lock_request(
    project: Project, catalog: Catalog, setup: Setup, *, with_overrides: bool = True
) -> Request:
    subject, python = setup.subject, setup.python
    path = project.lock(setup.settings)
    if path is None:
        raise NotApplicable("there is no lock file. Make one, or name it with `lock`.")
    direct = subject.dependencies(python, setup.test_extras)
    declared = (*direct.values(), *map(Requirement, setup.test_requirements))
    extras = (*subject.extras, *setup.test_extras)
    wanted = locks.Wanted(extras, setup.settings.groups or (*TEST_NAMES, "dev"), declared)
    lock = locks.read(path, project.folder, python, wanted, catalog.uv)
    if setup.settings.lock is None and path.name.lower() in POSSIBLE_LOCKS:
        _check_guess(path, lock, setup)
    if not python.meets(lock.requires_python):
        raise NotApplicable(f"{path.name} is for Python {lock.requires_python}, not {python.minor}")
    packages = dict(lock.packages)
    own = packages.pop(subject.name, None)
    if own and subject.folder not in (project.folder, local_folder(own.url) or project.folder):
        version = own.version or table_at(project.pyproject, "project").get("version")
        if not version or Version(version) != Version(subject.version):
            made_for = f"{subject.name} {version}" if version else "the checkout"
            raise NotApplicable(f"{path.name} is for {made_for}, not for {subject}")

    # A workspace's lock holds all its members, and each would have to be built.
    around = workspace.around(project.folder)
    unused = around.packages().keys() - setup.siblings.used if around.members else set()
    constraints = []
    for name, locked in packages.items():
        if not locked.url:
            constraints.append(f"{name}=={locked.version}")
        elif with_overrides and name not in unused and local_folder(locked.url) != project.folder:
            source = Requirement(f"{UNNAMED if name == locked.url else name} @ {locked.url}")
            constraints.append(str(catalog.subjects.built(source, python, subject)))
    overrides = strings_at(read_pyproject(around.root), "tool", "uv", "override-dependencies")
    hashes = tuple((name, p.version, p.hashes) for name, p in packages.items() if p.hashes)
    return Request(
        constraints=tuple(constraints),
        trust=Trust(hashes) if hashes else None,
        overrides=tuple(overrides) if with_overrides else (),
        # The lock's versions stand whatever the date.
        as_of=setup.settings.as_of,
        undated=tuple(map(name_of, constraints)) if setup.settings.as_of else (),
    )


def unlocked_packages(catalog: Catalog, setup: Setup, request: Request) -> list[str]:
    locked = {setup.subject.name, *map(name_of, (*request.constraints, *setup.siblings.built))}
    try:
        return [name for name in catalog.resolve(setup, request).versions if name not in locked]
    except Conflict as error:
        message = f"the lock does not fit the requirements, and may be out of date: {error}"
        raise error.restated(message) from None
