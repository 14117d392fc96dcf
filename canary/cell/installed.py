"""Ways in which a cell's packages are not what pip would give a user, which no test would show."""

from collections.abc import Iterator, Mapping

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from canary.cell.cell import Setup
from canary.cell.environment import Installed
from canary.cell.imports import Import
from canary.cell.reading import Scene
from canary.outcome import SESSION, Failure
from canary.resolve.pythons import Python
from canary.resolve.resolver import name_of


def unsupported(installed: Mapping[str, Installed], python: Python) -> tuple[str, ...]:
    """The packages that exclude this Python by an upper bound: uv disregards it, and pip obeys."""
    return tuple(sorted(n for n in installed if not python.meets(installed[n].requires_python)))


def _for_users(setup: Setup, installed: Mapping[str, Installed]) -> set[str]:
    wanted = [(setup.subject.name, extra) for extra in ("", *setup.subject.extras)]
    for name, extra in wanted:
        for line in installed[name].requires if name in installed else ():
            try:
                needed = Requirement(line)
            except InvalidRequirement:
                return set(installed)  # Then there is no telling.
            if setup.python.selects(needed.marker, extra):
                parts = [(canonicalize_name(needed.name), e) for e in ("", *needed.extras)]
                wanted.extend(part for part in parts if part not in wanted)
    return {name for name, _ in wanted}


def undeclared(
    setup: Setup, scene: Scene, essential: Mapping[str, Import], installed: Mapping[str, Installed]
) -> Iterator[Failure]:
    """The subject's imports that work only because the tests' requirements are installed."""
    # A plugin may count on pytest, and a package on its own extras.
    excused = {"pytest", *map(name_of, setup.subject.declared)}
    for module, statement in essential.items():
        owners = [
            name for name, entries in scene.entries.items() if {module, f"{module}.py"} & entries
        ]
        if (
            owners
            and not excused.intersection(owners)
            and not _for_users(setup, installed).intersection(owners)
        ):
            error = f"users cannot import {module}: only the tests' requirements bring {owners[0]}"
            yield scene.failure(
                SESSION, error, [(str(scene.site / statement.file), statement.line)]
            )
            return
