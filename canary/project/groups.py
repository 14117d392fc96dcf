"""Named groups of requirements in pyproject.toml, whichever tool they were written for."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from packaging.dependency_groups import DependencyGroupResolver
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from canary._util.errors import UsageError
from canary.project import poetry
from canary.project.requirements import parse_requirements
from canary.project.text import read_pyproject, strings_at, table_at


@dataclass(frozen=True)
class Group:
    name: str
    label: str
    # Only on demand, so that a mistake in a group that the tests do without stops nothing.
    read: Callable[[], Iterable[Requirement]]


def _standard(groups: dict[str, Any], name: str) -> Iterable[Requirement]:
    try:
        return DependencyGroupResolver(groups).resolve(name)
    except (ExceptionGroup, LookupError, TypeError, ValueError) as error:
        reasons = "; ".join(map(str, getattr(error, "exceptions", [error])))
        raise UsageError(f"pyproject.toml: [dependency-groups]: {reasons}") from None


def _of_poetry(folder: Path, name: str, including: tuple[str, ...] = ()) -> Iterator[Requirement]:
    group = table_at(read_pyproject(folder), "tool", "poetry", "group", name)
    yield from poetry.requirements(table_at(group, "dependencies"), folder)
    for other in (other for other in strings_at(group, "include-groups") if other not in including):
        yield from _of_poetry(folder, other, (*including, name))


def groups(folder: Path) -> Iterator[Group]:
    """List the groups. Several may have one name, and the tools then install them all."""
    pyproject = read_pyproject(folder)
    tools = table_at(pyproject, "tool")

    def listed(*keys: str) -> Iterable[Requirement]:
        return parse_requirements(strings_at(tools, *keys), folder / "pyproject.toml", folder)

    standard = table_at(pyproject, "dependency-groups")
    for name in standard:
        read = partial(_standard, standard, name)
        yield Group(canonicalize_name(name), f"the dependency group {name}", read)
    for name in table_at(tools, "poetry", "group"):
        label = f"Poetry's group {name}"
        yield Group(canonicalize_name(name), label, partial(_of_poetry, folder, name))
    if old := table_at(tools, "poetry", "dev-dependencies"):
        yield Group("dev", "Poetry's dev-dependencies", partial(poetry.requirements, old, folder))
    for name in table_at(tools, "pdm", "dev-dependencies"):
        read = partial(listed, "pdm", "dev-dependencies", name)
        yield Group(canonicalize_name(name), f"PDM's group {name}", read)
    for tool in ("uv", "rye"):
        if strings_at(tools, tool, "dev-dependencies"):
            read = partial(listed, tool, "dev-dependencies")
            yield Group("dev", f"tool.{tool}.dev-dependencies", read)
