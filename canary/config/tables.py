"""Load a table of settings, or the flags of the same names, for a dataclass of `setting`s."""

import dataclasses
import os
import re
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

from canary._util.errors import UsageError, suggest

# NAME @ PATH, where a URL belongs.
_ON_A_PATH = re.compile(
    r"(?P<name>\s*[\w.-]+\s*(\[[^]]*\])?)\s*@\s*+(file:(?!/))?+(?![\w+.-]{2,}:|\$)"
    r"(?P<path>.+?)(?P<marker>\s+;.*)?\s*"
)
# NAME=PATH. As for git, a colon before any slash marks an address, unless it follows a drive.
_REPOSITORY_PATH = re.compile(r"(?P<name>[^=]+)=\s*+(?![^/\\]{2,}:)(?P<path>[^=].*?)\s*")


def setting(parse: Callable[[object], object], default: object, **traits: bool) -> Any:
    """Declare a field that the user sets, under its name with hyphens."""
    return dataclasses.field(default=default, metadata={"parse": parse, **traits})


def keys(kind: Any) -> dict[str, dataclasses.Field[Any]]:
    """Return a dataclass's fields by the keys that users write."""
    return {f.name.rstrip("_").replace("_", "-"): f for f in dataclasses.fields(kind)}


def parse(kind: type, given: Mapping[str, object], label: str = "--{}") -> dict[str, Any]:
    """Return checked values by field name. `label` spells a key for an error message."""
    fields, parsed = keys(kind), {}
    for key, value in given.items():
        try:
            parsed[fields[key].name] = fields[key].metadata["parse"](value)
        except ValueError as error:
            name = label.format(key).replace("--lanes", "lane")
            raise UsageError(f"{name}: {error}") from None
    return parsed


def read(kind: type, table: object, title: str, inner: Collection[str] = ()) -> dict[str, Any]:
    """Parse the table [`title`] of pyproject.toml. It may also hold the tables named `inner`."""
    if not isinstance(table, dict):
        raise UsageError(f"pyproject.toml: {title} must be a table, headed [{title}]")
    own = {key: value for key, value in table.items() if key not in inner}
    for key in (key for key in own if key not in keys(kind)):
        fix = suggest(key, (*keys(kind), *inner))
        raise UsageError(f"pyproject.toml: [{title}] has no key {key!r}. {fix}")
    return parse(kind, own, f"pyproject.toml: {{}} in [{title}]")


def overlaid(lasting: Mapping[str, Any], flags: Mapping[str, Any]) -> dict[str, Any]:
    """Let flags beat settings. Only `--with` adds, as it must not take away what the tests need."""
    return {**lasting, **flags, "with_": (*lasting.get("with_", ()), *flags.get("with_", ()))}


def anchored(table: Mapping[str, Any], base: Path, paths: Collection[str] = ()) -> dict[str, Any]:
    """Start at `base` each NAME @ PATH, each repository's path, and the values of the keys `paths`.

    The base is the current folder for flags, and the project's for settings. A wrong value stays
    as it is, for its parser to refuse.
    """

    def located(key: str, value: object) -> object:
        if key == "repository" and isinstance(value, dict):
            value = [f"{name}={at}" if isinstance(at, str) else at for name, at in value.items()]
        if isinstance(value, list | tuple):
            return [located(key, item) for item in value]
        if not isinstance(value, str) or not value.strip():
            return value
        if key in paths and (key != "python" or Path(value).name != value):
            return str(base / os.path.expanduser(value.strip()))
        if key == "repository" and (named := _REPOSITORY_PATH.fullmatch(value)):
            return f"{named['name']}={(base / os.path.expanduser(named['path'])).resolve()}"
        if key not in ("upstream", "with") or not (found := _ON_A_PATH.fullmatch(value)):
            return value
        path = (base / os.path.expanduser(found["path"])).resolve()
        if not (path.exists() or found["marker"]):
            raise UsageError(f"{key}: {path} does not exist, which {value!r} names")
        return f"{found['name'].strip()} @ {path.as_uri()}{found['marker'] or ''}"

    return {key: located(key, value) for key, value in table.items()}
