"""Reading the files that users write."""

import configparser
import copy
import functools
import tomllib
from pathlib import Path
from typing import Any

from canary._util.errors import UsageError

# Many parts ask for pyproject.toml, and copying is far quicker than parsing.
_parsed = functools.lru_cache(maxsize=64)(tomllib.loads)


def find(folder: Path, name: str) -> Path | None:
    """The file at a relative path, in any letter case, as on the systems of most authors."""
    for part in name.split("/"):
        entries = sorted(path.name for path in folder.iterdir()) if folder.is_dir() else []
        alike = (entry for entry in entries if entry.lower() == part.lower())
        folder /= part if part in entries else next(alike, part)
    return folder if folder.is_file() else None


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return copy.deepcopy(_parsed(read_text(path)))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path} is not valid TOML: {error}") from None


def read_pyproject(folder: Path) -> dict[str, Any]:
    path = folder / "pyproject.toml"
    return read_toml(path) if path.is_file() else {}


def read_ini(path: Path) -> configparser.ConfigParser:
    ini = configparser.ConfigParser(interpolation=None, strict=False, inline_comment_prefixes="#")
    try:
        ini.read_string(read_text(path), path.name)
    except configparser.Error as error:
        raise UsageError(f"{path} is not a valid INI file: {error}") from None
    return ini


def strings_at(document: dict[str, Any], *keys: str) -> list[str]:
    """The strings in a nested list. Some tools allow tables in between, which only they can use."""
    values = table_at(document, *keys[:-1]).get(keys[-1], [])
    if not isinstance(values, list | str):
        raise UsageError(f"{'.'.join(keys)} must be a TOML array")
    lines = values.splitlines() if isinstance(values, str) else values
    return [line for line in lines if isinstance(line, str)]


def table_at(document: dict[str, Any], *keys: str) -> dict[str, Any]:
    """A nested table, or an empty one where it is absent."""
    for depth, key in enumerate(keys, start=1):
        document = document.get(key, {})
        if not isinstance(document, dict):
            raise UsageError(f"{'.'.join(keys[:depth])} must be a TOML table")
    return document
