"""Parse the value of one setting. Each function raises ValueError with what it expected."""

import datetime as dt
import math
import os
import re
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlsplit

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from canary._util.errors import suggest

T = TypeVar("T")
OLDEST_PYTHON = (3, 8)


def text(value: object) -> str:
    if not isinstance(value, str) or not value.strip() or "\0" in value:
        raise ValueError(f"expected text in quotes, got {value!r}")
    return value.strip()


def switch(value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError(f"expected true or false, without quotes, got {value!r}")
    return value


def listed(value: object) -> list[object]:
    """Take one value as a list of one."""
    return value if isinstance(value, list) else [value]


def each(parse: Callable[[object], T]) -> Callable[[object], tuple[T, ...]]:
    return lambda value: tuple(dict.fromkeys(map(parse, listed(value))))


def one_of(*choices: str) -> Callable[[object], str]:
    def parse(value: object) -> str:
        if (word := text(value).lower()) not in choices:
            raise ValueError(f"{value!r} is unknown. {suggest(word, choices)}")
        return word

    return parse


def at_least(least: int) -> Callable[[object], int]:
    def parse(value: object) -> int:
        if not str(value).isdecimal() or int(str(value)) < least:
            raise ValueError(f"expected a whole number of {least} or more, got {value!r}")
        return int(str(value))

    return parse


def seconds(value: object) -> float:
    try:
        number = float(str(value))
    except ValueError:
        number = math.nan
    if not 0 < number <= 1_000_000:
        raise ValueError(f"expected seconds, above 0 and up to 1000000, got {value!r}")
    return number


def words(value: object) -> tuple[str, ...]:
    if isinstance(value, str):
        return tuple(shlex.split(value))
    if not isinstance(value, list) or not all(isinstance(word, str) for word in value):
        raise ValueError(f'expected a list of strings, such as ["-k", "fast"], got {value!r}')
    return tuple(value)


def package(value: object) -> str:
    return canonicalize_name(text(value))


def requirement(value: object) -> str:
    try:
        return str(Requirement(text(value)))
    except InvalidRequirement:
        raise ValueError(
            f"{value!r} is not a requirement. Write NAME, NAME==VERSION or 'NAME @ URL'."
        ) from None


def upstream(value: object) -> str:
    parsed = Requirement(requirement(value))
    if parsed.specifier or parsed.extras or parsed.marker:
        raise ValueError(
            f"expected NAME or 'NAME @ URL', got {value!r}. Choose releases with `versions`."
        )
    return str(parsed)


def python(value: object) -> str:
    if isinstance(value, float):
        raise ValueError('put the version in quotes, as in "3.10": as a number, that is 3.1')
    request = text(value)
    if "/" in request or os.sep in request:
        return request
    version = re.fullmatch(r"(?:c?python)?((\d+)\.(\d+)(\.\d+)?((a|b|rc)\d+)?t?)", request.lower())
    if not version:
        raise ValueError(f"expected a version such as 3.12, or a path, got {request!r}")
    if (int(version[2]), int(version[3])) < OLDEST_PYTHON:
        raise ValueError(f"cells need Python 3.8 or newer, got {request}")
    return version[1]


def specifier(value: object) -> str:
    given = text(value)
    try:
        return str(SpecifierSet(f"=={given}" if given[0].isdigit() else given))
    except InvalidSpecifier:
        raise ValueError(f"expected a specifier such as '>=1.2,<2', got {given!r}") from None


def moment(value: object) -> dt.datetime:
    """Parse a point in time. A date means the end of that day, and no zone means UTC."""
    given = value.isoformat() if isinstance(value, dt.date) else str(value).strip()
    try:
        when = dt.datetime.fromisoformat(f"{given}T23:59:59" if len(given) <= 10 else given)
    except ValueError:
        raise ValueError(
            f"expected a date such as 2025-06-30, or 2025-06-30T12:00:00Z, got {value!r}"
        ) from None
    return when.astimezone(dt.UTC) if when.tzinfo else when.replace(tzinfo=dt.UTC)


def host(value: object) -> str:
    if "/" in (name := text(value)) or name.count(":") == 1:
        raise ValueError(
            f"expected a host without scheme or port, such as example.com, got {name!r}"
        )
    return name


def variable_name(value: object) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", name := text(value)):
        # The value is not shown: it may be a secret that was pasted in.
        raise ValueError("expected only the name of a variable, such as API_KEY")
    return name


def variables(value: object) -> tuple[tuple[str, str | None], ...]:
    if isinstance(value, dict):
        if not all(type(given) in (str, int) for given in value.values()):
            raise ValueError('put each value in quotes, as in { DEBUG = "true" }')
        return tuple((variable_name(name), str(given)) for name, given in value.items())
    pairs = (entry.partition("=") for entry in each(text)(value))
    return tuple((variable_name(name), given if sign else None) for name, sign, given in pairs)


def repositories(value: object) -> tuple[tuple[str, str], ...]:
    pairs = [re.fullmatch(r"([\w.-]+)\s*=\s*([^=\s].*)", entry) for entry in each(text)(value)]
    if not all(pairs):
        # The value is not shown: it may hold a password.
        raise ValueError("expected NAME=URL_OR_PATH, such as httpx=../httpx")
    return tuple((package(pair[1]), pair[2]) for pair in pairs if pair)


def path(value: object) -> Path:
    return Path(text(value)).resolve()


def url(value: object) -> str:
    address = urlsplit(text(value))
    if address.scheme not in ("http", "https") or not address.hostname or address.port == 0:
        # The value is not shown: it may hold a password.
        raise ValueError("expected an address that starts with https:// or http://")
    return address.geturl()
