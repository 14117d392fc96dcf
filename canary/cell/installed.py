"""What the installed packages' own metadata says about a cell."""

import functools
import re
from collections.abc import Iterable, Iterator, Mapping

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from canary.cell.venv import Installed
from canary.model.python import Python

Packages = Mapping[str, Installed]


def unsupported(installed: Packages, python: Python) -> tuple[str, ...]:
    """The packages that exclude this Python by an upper bound: uv disregards it, and pip obeys."""
    return tuple(sorted(n for n in installed if not python.meets(installed[n].requires_python)))


@functools.cache
def _selected(lines: tuple[str, ...], extra: str, python: Python) -> list[Requirement]:
    found = []
    for line in (line for line in lines if extra or "extra ==" not in line or " or " in line):
        try:
            requirement = Requirement(line)
        except InvalidRequirement:  # uv mends some old spellings of a bound.
            requirement = Requirement(re.sub(r"[<>=!~(][^;]*", "", line, count=1))
        found += [requirement] if python.selects(requirement.marker, extra) else []
    return found


def requirements(name: str, extra: str, installed: Packages, python: Python) -> list[Requirement]:
    package = installed.get(canonicalize_name(name))
    return _selected(package.requires, extra, python) if package else []


def closure(wanted: Iterable[Requirement], installed: Packages, python: Python) -> set[str]:
    """The names of these packages, and of all that they require."""
    pending, seen = list(wanted), set[tuple[str, str]]()
    for requirement in pending:
        name = canonicalize_name(requirement.name)
        for extra in ("", *requirement.extras):
            if (name, extra) not in seen:
                seen.add((name, extra))
                pending += requirements(name, extra, installed, python)
    return {name for name, _ in seen}


def unmet(holders: Iterable[str], installed: Packages, python: Python) -> Iterator[tuple[str, str]]:
    """Each of these packages whose bound on another is not kept, with that requirement."""
    for holder in holders:
        for needed in requirements(holder, "", installed, python):
            other = installed.get(canonicalize_name(needed.name))
            if other and not needed.specifier.contains(other.package.version, prereleases=True):
                yield holder, f"{needed.name}{needed.specifier}"
