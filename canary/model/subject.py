"""The library under test, as its wheel describes it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from canary.model.python import Python

# Wheels ship these by accident; they are the project's and not the library's.
NOT_THE_LIBRARY = frozenset({"test", "tests", "conftest", "doc", "docs", "examples", "setup"})


def is_for_developers(extra: str) -> bool:
    """Whether an extra is one that no user installs."""
    kinds = r"dev|devel|develop|development|tests?|testing|docs?|lint|typing|mypy|ci|benchmarks?"
    return bool(re.fullmatch(rf"(.*-)?({kinds})", extra))


def module_name(file: str) -> str | None:
    """The name under which a file is imported, if it is a module."""
    found = re.fullmatch(r"([^\W\d]\w*)(\.py|(\.[\w-]+)?\.(so|pyd))", file)
    return found[1] if found else None


def import_roots(files: Iterable[str]) -> set[str]:
    """The outermost packages and modules in a wheel, looking through namespace packages."""
    parts = (file.split("/") for file in files)
    modules = [(*folders, name) for *folders, last in parts if (name := module_name(last))]
    packages = {module[:-1] for module in modules if module[-1] == "__init__"}
    roots = set()
    for module in modules:
        root = next((module[:n] for n in range(1, len(module)) if module[:n] in packages), module)
        if all(map(str.isidentifier, root)) and root[0] not in NOT_THE_LIBRARY:
            roots.add(".".join(root))
    return roots


@dataclass(frozen=True)
class Subject:
    name: str
    version: str
    # None for a published requirement.
    folder: Path | None
    # What follows the name in a requirement for exactly this build.
    locator: str
    digest: str
    offered_extras: tuple[str, ...]
    extras: tuple[str, ...] = ()
    unpacked: Path = field(default=Path(), compare=False)
    files: tuple[str, ...] = field(default=(), compare=False)
    declared: tuple[str, ...] = field(default=(), compare=False)
    # Its links, each with a label.
    urls: tuple[tuple[str, str], ...] = field(default=(), compare=False)

    def __str__(self) -> str:
        return f"{self.name} {self.version}"

    @property
    def requirement(self) -> str:
        return f"{self.name}[{','.join(self.extras)}]{self.locator}"

    @cached_property
    def top_level(self) -> frozenset[str]:
        return frozenset(root.partition(".")[0] for root in import_roots(self.files))

    def dependencies(self, python: Python, extras: Iterable[str] = ()) -> dict[str, Requirement]:
        """What it requires here, with all that it says about one package merged."""
        merged: dict[str, Requirement] = {}
        wanted = ["", *self.extras, *extras]
        for extra in wanted:
            for declared in map(Requirement, self.declared):
                name = canonicalize_name(declared.name)
                if not python.selects(declared.marker, extra):
                    continue
                if name == self.name:
                    wanted.extend(declared.extras.difference(wanted))
                    continue
                requirement = merged.setdefault(name, Requirement(name))
                requirement.extras |= declared.extras
                requirement.specifier &= declared.specifier
                requirement.url = requirement.url or declared.url
        return merged
