"""[tool.canary.release]. A flag beats the table, and docs/reference/release.md has each key."""

import dataclasses
import datetime as dt
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import msgspec

from canary._util.errors import UsageError
from canary.config.settings import Settings, checked_table
from canary.project.project import Project
from canary.project.text import table_at


@dataclass(frozen=True, kw_only=True)
class Options:
    out: Path
    smoke: Path | None = None
    wheels: Path | None = None
    tag_prefix: str | None = None
    branch: str | None = None
    python: tuple[str, ...] = ()
    with_: tuple[str, ...] = ()
    env: tuple[tuple[str, str | None], ...] = ()
    as_of: dt.datetime | None = None
    timeout: float = 600.0
    unshipped: tuple[str, ...] = ()
    not_secret: tuple[str, ...] = ()
    skip_imports: tuple[str, ...] = ()
    pypi_rules: bool = True
    strict_api: bool = False
    strict_readme: bool = False
    size_limit: int = 100
    repository: str | None = None
    repository_url: str | None = None
    index_url: str | None = None
    wait: float = 900.0


def matches(name: str, patterns: tuple[str, ...], separator: str = "/") -> bool:
    """Whether a pattern names this file or module, or a folder or package above it."""
    stems = (pattern.removeprefix("./").rstrip(separator) for pattern in patterns)
    return any(fnmatchcase(name, s) or fnmatchcase(name, f"{s}{separator}*") for s in stems)


def _text(value: object) -> str:
    if not isinstance(value, str) or not value.strip() or "\0" in value:
        raise ValueError(f"expected text in quotes, got {value!r}")
    return value.strip()


def _patterns(value: object) -> tuple[str, ...]:
    return tuple(map(_text, value if isinstance(value, list) else [value]))


def _url(value: object) -> str:
    address = urlsplit(_text(value))
    if address.scheme not in ("http", "https") or not address.hostname or address.port == 0:
        # The value is not shown: it may hold a password.
        raise ValueError("expected an address that starts with https:// or http://")
    return address.geturl()


_SHARED = {field.name: field.metadata["parse"] for field in dataclasses.fields(Settings)}
_PATHS = ("out", "smoke", "wheels")
_PARSERS: dict[str, Callable[[object], Any]] = {
    **dict.fromkeys((*_PATHS, "tag-prefix", "branch", "repository"), _text),
    **dict.fromkeys(("unshipped", "not-secret", "skip-imports"), _patterns),
    **dict.fromkeys(("repository-url", "index-url"), _url),
    **dict.fromkeys(("timeout", "wait"), _SHARED["timeout"]),
    "python": _SHARED["python"],
    "with": _SHARED["with_"],
    "env": _SHARED["env"],
    "as-of": _SHARED["as_of"],
    **dict.fromkeys(
        ("pypi-rules", "strict-api", "strict-readme"), lambda value: msgspec.convert(value, bool)
    ),
    "size-limit": lambda value: msgspec.convert(value, int),
}


def _parse(given: Mapping[str, object], base: Path, label: str) -> dict[str, Any]:
    values = {}
    for key, value in given.items():
        try:
            parsed = _PARSERS[key](value)
        except ValueError as error:
            raise UsageError(f"{label.format(key)}: {error}") from None
        if key in _PATHS:
            parsed = (base / Path(parsed).expanduser()).resolve()
        elif key == "python":
            parsed = tuple(
                p if Path(p).name == p else str(base / Path(p).expanduser()) for p in parsed
            )
        values["with_" if key == "with" else key.replace("-", "_")] = parsed
    return values


def load(project: Project, flags: Mapping[str, object]) -> Options:
    """Paths in flags start at the current folder, and those in settings at the project."""
    table = table_at(project.pyproject, "tool", "canary", "release")
    checked_table(table, "tool.canary.release", set(_PARSERS))
    lasting = _parse(table, project.folder, "pyproject.toml: {} in [tool.canary.release]")
    given = _parse(flags, Path.cwd(), "--{}")
    if given.keys() & {"repository", "repository_url"}:
        # The table describes another index than the one that was asked for.
        for key in ("repository", "repository_url", "index_url"):
            lasting.pop(key, None)
    added = (*lasting.get("with_", ()), *given.get("with_", ()))
    return Options(**{"out": project.folder / "dist", **lasting, **given, "with_": added})
