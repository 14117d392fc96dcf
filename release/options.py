"""Load [tool.canary.release]. A flag beats the table. docs/reference/release.md has each key."""

import datetime as dt
from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from canary.config import tables, values
from canary.config.tables import setting
from canary.project.project import Project
from canary.project.text import table_at

_PATHS = ("out", "smoke", "wheels", "python")


@dataclass(frozen=True, kw_only=True)
class ReleaseSettings:
    out: Path = setting(values.path, Path("dist"))
    smoke: Path | None = setting(values.path, None)
    wheels: Path | None = setting(values.path, None)
    tag_prefix: str | None = setting(values.text, None)
    branch: str | None = setting(values.text, None)
    python: tuple[str, ...] = setting(values.each(values.python), ())
    with_: tuple[str, ...] = setting(values.each(values.requirement), ())
    env: tuple[tuple[str, str | None], ...] = setting(values.variables, ())
    as_of: dt.datetime | None = setting(values.moment, None)
    timeout: float = setting(values.seconds, 600.0)
    unshipped: tuple[str, ...] = setting(values.each(values.text), ())
    dropped: tuple[str, ...] = setting(values.each(values.text), ())
    top_level: tuple[str, ...] = setting(values.each(values.text), ())
    imports_only: bool = setting(values.switch, False)
    not_secret: tuple[str, ...] = setting(values.each(values.text), ())
    skip_imports: tuple[str, ...] = setting(values.each(values.text), ())
    pypi_rules: bool = setting(values.switch, True)
    strict_api: bool = setting(values.switch, False)
    strict_readme: bool = setting(values.switch, False)
    size_limit: int = setting(values.at_least(0), 100)
    repository: str | None = setting(values.text, None)
    repository_url: str | None = setting(values.url, None)
    index_url: str | None = setting(values.url, None)
    wait: float = setting(values.seconds, 900.0)

    @property
    def meant_to_lack(self) -> tuple[str, ...]:
        """List the patterns for files. A bare name in `dropped` is a script's, not a folder's."""
        return (*self.unshipped, *(pattern for pattern in self.dropped if "/" in pattern))


def matches(name: str, patterns: tuple[str, ...], separator: str = "/") -> bool:
    """Tell whether a pattern names this file or module, or a folder or package above it."""
    stems = (pattern.removeprefix("./").rstrip(separator) for pattern in patterns)
    return any(fnmatchcase(name, s) or fnmatchcase(name, f"{s}{separator}*") for s in stems)


def load(project: Project, flags: Mapping[str, object]) -> ReleaseSettings:
    """Read the table, with paths from the project, and the flags, with paths from here."""
    table = table_at(project.pyproject, "tool", "canary", "release")
    table = tables.anchored(table, project.folder, _PATHS)
    lasting = tables.read(ReleaseSettings, table, "tool.canary.release")
    given = tables.parse(ReleaseSettings, tables.anchored(flags, Path.cwd(), _PATHS))
    if given.keys() & {"repository", "repository_url"}:
        # The table describes another index than the one that was asked for.
        for key in ("repository", "repository_url", "index_url"):
            lasting.pop(key, None)
    return ReleaseSettings(**{"out": project.folder / "dist", **tables.overlaid(lasting, given)})
