"""The lanes that take their versions from a record: pinned and live."""

from dataclasses import replace
from pathlib import Path

from packaging.requirements import Requirement
from packaging.version import Version

from canary.cell.cell import Setup
from canary.engine import COOLDOWN, Engine
from canary.errors import Conflict, NotApplicable, Obstacle
from canary.findings import Code, Finding
from canary.lanes.greens import last_green
from canary.lanes.plan import Choice, Plan
from canary.project import workspace
from canary.project.project import POSSIBLE_LOCKS
from canary.project.requirements import UNNAMED, local_folder
from canary.project.tasks import TEST_NAMES
from canary.project.text import read_pyproject, strings_at, table_at
from canary.resolve import locks
from canary.resolve.resolver import Request, name_of
from canary.resolve.vetting import Trust
from canary.words import listed


def _check_guess(path: Path, lock: locks.Lock, setup: Setup) -> None:
    """A file of pins may be meant for the docs, or have been forgotten years ago."""
    direct = setup.subject.dependencies(setup.python)

    def fits(name: str) -> bool:
        if not (locked := lock.packages.get(name)):
            return False
        return not locked.version or direct[name].specifier.contains(locked.version, True)

    if unfit := [name for name in setup.upstreams if name in direct and not fits(name)]:
        raise NotApplicable(
            f"{path.name} has no pin that fits {listed(unfit)}, so it is not taken for a lock"
        )


def lock_request(engine: Engine, setup: Setup, *, with_overrides: bool = True) -> Request:
    project, subject, python = engine.project, setup.subject, setup.python
    path = project.lock(setup.settings)
    if path is None:
        raise NotApplicable("there is no lock file. Make one, or name it with `lock`.")
    direct = subject.dependencies(python, setup.test_extras)
    declared = (*direct.values(), *map(Requirement, setup.test_requirements))
    extras = (*subject.extras, *setup.test_extras)
    wanted = locks.Wanted(extras, setup.settings.groups or (*TEST_NAMES, "dev"), declared)
    lock = locks.read(path, project.folder, python, wanted, engine.uv)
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
            constraints.append(str(engine.subjects.built(source, python, subject)))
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


def _unlocked(engine: Engine, setup: Setup, request: Request) -> list[str]:
    locked = {setup.subject.name, *map(name_of, (*request.constraints, *setup.siblings.built))}
    try:
        return [name for name in engine.resolve(setup, request).versions if name not in locked]
    except Conflict as error:
        error.args = (f"the lock does not fit the requirements, and may be out of date: {error}",)
        raise


def pinned(engine: Engine, setup: Setup) -> Plan:
    request = lock_request(engine, setup)
    plan = Plan([Choice("pinned", setup, request)])
    unlocked = _unlocked(engine, setup, request)
    if missing := [name for name in unlocked if name in setup.upstreams]:
        message = f"the lock lacks {listed(missing)}, so the newest ran. Lock again."
        plan.findings.append(Finding(Code.STALE_LOCK, message))
    if others := [name for name in unlocked if name not in setup.upstreams]:
        plan.notes.append(f"not in the lock, so at their newest: {listed(others)}")
    return plan


def _trusted_request(engine: Engine, setup: Setup) -> Request:
    keyless = replace(setup, settings=engine.project.configuration.settings("fresh"))
    green = last_green(engine.store, "fresh", keyless)
    try:
        return lock_request(engine, setup)
    except NotApplicable as error:
        if green is None:
            raise NotApplicable(
                f"keys only meet a lock or the last green pins of `canary run fresh`, and {error}"
            ) from None
    # A pin that is too new gives way: passing the tests does not make a release trustworthy.
    return Request(prefer=tuple(green.pins.items()), as_of=setup.settings.as_of)


def live(engine: Engine, setup: Setup) -> Plan:
    missing = [name for name in setup.settings.secrets if name not in setup.secrets]
    if not setup.secrets:
        raise NotApplicable(
            f"none of its secrets is set: {', '.join(missing)}"
            if missing
            else 'it has no secrets. Name them under [tool.canary.live], as secrets = ["API_KEY"].'
        )
    plan = Plan(notes=[f"the secret {name} is not set" for name in missing])
    request = _trusted_request(engine, setup)
    hashes = request.trust.hashes if request.trust else ()
    cutoff = engine.started - COOLDOWN
    if not request.as_of or request.as_of > cutoff:
        request = replace(request, as_of=cutoff, undated=tuple(name for name, _, _ in hashes))
    request = replace(request, trust=Trust(hashes, cutoff))
    try:
        # Never resolved without the date: that alone could run the build script of a new release.
        unlocked = _unlocked(engine, setup, request)
    except Obstacle as error:
        raise NotApplicable(
            f"keys only meet files that are {COOLDOWN.days} days old, or that the lock names by "
            f"hash or commit. Lock with hashes, or wait: {error}",
            error.details,
        ) from None
    if unlocked:
        plan.notes.append(f"not locked, so at least {COOLDOWN.days} days old: {listed(unlocked)}")
    plan.choices.append(Choice("live", setup, request))
    return plan
