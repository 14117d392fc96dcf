"""Reading the files that users write."""

import tomllib
from pathlib import Path
from typing import Any

from canary.errors import UsageError


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path} is not valid TOML: {error}") from None


def table_at(document: dict[str, Any], *keys: str) -> dict[str, Any]:
    """A nested table, or an empty one where it is absent."""
    for depth, key in enumerate(keys, start=1):
        document = document.get(key, {})
        if not isinstance(document, dict):
            raise UsageError(f"{'.'.join(keys[:depth])} must be a TOML table")
    return document
