"""How a project runs its tests, as far as its own files tell."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from canary.cell.imports import TEST_FILE
from canary.errors import Uninstallable
from canary.project import discovery
from canary.project.project import is_buildable
from canary.project.requirements import exact_version, unpinned
from canary.project.settings import Settings
from canary.project.snapshot import Snapshot
from canary.project.text import find
from canary.resolve.pythons import Python
from canary.resolve.resolver import Request, Resolver, name_of
from canary.subject import Subject

_PYTEST_SETTINGS = ("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml")


@dataclass(frozen=True)
class Suite:
    requirements: tuple[Requirement, ...] = ()
    # Where the requirements were found.
    sources: tuple[str, ...] = ()
    # What to point pytest at, unless the user does.
    paths: tuple[str, ...] = ()
    variables: tuple[tuple[str, str], ...] = ()


def _sources(
    folder: Path, copy: Snapshot, offer: discovery.Offer, settings: Settings
) -> list[discovery.Source]:
    if settings.command and not settings.groups:
        return []
    sources = discovery.for_tests(folder, settings.groups, offer)
    if settings.groups is not None:
        return sources
    present = {*discovery.packages_in(sources, offer), *map(name_of, settings.with_), "pytest"}
    files = (copy.folder / f for f in copy.files if f.endswith(".py") and TEST_FILE.search(f))
    return [*sources, *discovery.imported_extras(files, offer, present)]


def _paths(folder: Path) -> tuple[str, ...]:
    # pytest finds settings that lie beside the tests only when it is pointed at them.
    names = (f"{tests}/{name}" for tests in ("tests", "test") for name in _PYTEST_SETTINGS)
    found = next(filter(None, (find(folder, name) for name in names)), None)
    return (found.parent.name,) if found else ()


def _without_pins_on_users(
    found: list[Requirement], subject: Subject, python: Python, resolver: Resolver
) -> Iterator[str]:
    """Compiled test requirements also pin what users install, whose versions the lane chooses."""
    installed = set(subject.dependencies(python))
    if any(exact_version(r) and canonicalize_name(r.name) not in installed for r in found):
        with contextlib.suppress(Uninstallable):  # The lanes report that.
            installed.update(resolver.solve(python, (subject.requirement,), Request()).versions)
    return (unpinned(str(requirement), installed) for requirement in found)


def discover(
    folder: Path,
    copy: Snapshot,
    subject: Subject,
    python: Python,
    settings: Settings,
    resolver: Resolver,
) -> Suite:
    """The suite in `folder`, of which `copy` holds the files that a cell gets."""
    offer = subject.offer(python) if is_buildable(folder) else discovery.Offer(subject.name, {})
    sources = _sources(folder, copy, offer, settings)
    declared = [requirement for source in sources for requirement in source.requirements]
    found = _without_pins_on_users(declared, subject, python, resolver)
    wanted = map(Requirement, [*found, *settings.with_, *([] if settings.command else ["pytest"])])
    return Suite(
        requirements=tuple(r for r in wanted if python.selects(r.marker)),
        sources=tuple(source.label for source in sources),
        paths=_paths(copy.folder),
    )
