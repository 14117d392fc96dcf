"""Poetry's notation for dependencies, in the standard's terms."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement
from packaging.specifiers import Specifier, SpecifierSet
from packaging.version import Version

from canary._util.errors import UsageError


def _clauses(operator: str, version: str) -> list[str]:
    if version == "*":
        return []
    if operator not in ("^", "~"):
        return [("==" if operator in ("", "=") else operator) + version]
    floor = version.removesuffix(".*")
    release = Version(floor).release
    first_nonzero = next((place for place, part in enumerate(release) if part), len(release) - 1)
    place = first_nonzero if operator == "^" else min(1, len(release) - 1)
    ceiling = ".".join(map(str, (*release[:place], release[place] + 1)))
    return [f">={floor}", f"<{ceiling}"]


def alternatives(constraint: str) -> list[SpecifierSet]:
    """A constraint such as "^1.2 || ~2.0", as one specifier for each side of the "or"."""
    sides = (re.findall(r"([<>=!~^]*)\s*([\w.*+-]+)", s) for s in re.split(r"\|\|?", constraint))
    return [SpecifierSet(",".join(c for pair in side for c in _clauses(*pair))) for side in sides]


def specifier(constraint: str) -> SpecifierSet:
    """Translate a constraint. The standard has no "or", so alternatives become one range."""
    sides = alternatives(constraint)
    if len(sides) == 1:
        return sides[0]
    bounds = []
    for sign, outermost in ((">", min), ("<", max)):
        ends = [next((s for s in side if s.operator[0] == sign), None) for side in sides]
        if all(ends):
            bounds.append(outermost(filter(None, ends), key=lambda end: Version(end.version)))
    return SpecifierSet(",".join(map(str, bounds)))


def _python_marker(constraint: str) -> str:
    def compare(clause: Specifier) -> str:
        variable = "python_full_version" if clause.version.count(".") > 1 else "python_version"
        return f'{variable} {clause.operator} "{clause.version}"'

    sides = [" and ".join(sorted(map(compare, side))) for side in alternatives(constraint)]
    return " or ".join(sides) if all(sides) else ""


def _origin(entry: dict[str, Any], folder: Path) -> str:
    if "git" in entry:
        address = re.sub(r"^([\w.-]+@[\w.-]+):", r"ssh://\1/", entry["git"].removeprefix("git+"))
        revision = "".join(f"@{entry[key]}" for key in ("rev", "tag", "branch") if key in entry)
        inner = f"#subdirectory={entry['subdirectory']}" if "subdirectory" in entry else ""
        return f" @ git+{address}{revision}{inner}"
    if "path" in entry:
        return f" @ {(folder / entry['path']).resolve().as_uri()}"
    return f" @ {entry['url']}" if "url" in entry else str(specifier(entry.get("version", "*")))


def _marker(entry: dict[str, Any]) -> str:
    conditions = (
        entry.get("markers"),
        _python_marker(entry.get("python", "*")),
        "platform" in entry and f'sys_platform == "{entry["platform"]}"',
    )
    return " and ".join(f"({condition})" for condition in conditions if condition)


def sources(table: dict[str, Any]) -> Iterator[tuple[str, str, str]]:
    """The name, source and marker of each dependency in [tool.poetry] that has a source."""
    groups = (group.get("dependencies", {}) for group in table.get("group", {}).values())
    for dependencies in (table.get("dependencies", {}), table.get("dev-dependencies", {}), *groups):
        for name, value in dependencies.items():
            for entry in value if isinstance(value, list) else [value]:
                if isinstance(entry, dict) and "source" in entry:
                    yield name, entry["source"], _marker(entry)


def _requirement(name: str, entry: dict[str, Any], folder: Path) -> Requirement:
    marker = _marker(entry)
    line = f"{name}[{','.join(entry.get('extras', ()))}]{_origin(entry, folder)}"
    return Requirement(f"{line} ; {marker}" if marker else line)


def requirements(dependencies: dict[str, Any], folder: Path) -> Iterator[Requirement]:
    for name, value in dependencies.items():
        for entry in value if isinstance(value, list) else [value]:
            try:
                if name.lower() != "python":
                    table = {"version": entry} if isinstance(entry, str) else entry
                    yield _requirement(name, table, folder)
            except (AttributeError, TypeError, ValueError):
                raise UsageError(
                    f"{folder / 'pyproject.toml'}: Poetry's dependency {name} cannot be read. "
                    f'Write it as in {name} = "^1.2".'
                ) from None
