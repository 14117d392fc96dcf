"""Settings. A flag beats the lane's table, which beats [tool.canary]."""

import dataclasses
import datetime as dt
import math
import os
import re
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from canary._util.errors import UsageError, suggest
from canary.config.lanes import LANES

OLDEST_PYTHON = (3, 8)


def _text(value: object) -> str:
    if not isinstance(value, str) or not value.strip() or "\0" in value:
        raise ValueError(f"expected text in quotes, got {value!r}")
    return value.strip()


def _flag(value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError(f"expected true or false, without quotes, got {value!r}")
    return value


def _each(parse: Callable[[object], str]) -> Callable[[object], tuple[str, ...]]:
    def parse_all(value: object) -> tuple[str, ...]:
        return tuple(dict.fromkeys(map(parse, value if isinstance(value, list) else [value])))

    return parse_all


def _one_of(*choices: str) -> Callable[[object], str]:
    def parse(value: object) -> str:
        if (word := _text(value).lower()) not in choices:
            raise ValueError(f"{value!r} is unknown. {suggest(word, choices)}")
        return word

    return parse


def _at_least(least: int) -> Callable[[object], int]:
    def parse(value: object) -> int:
        if not str(value).isdecimal() or int(str(value)) < least:
            raise ValueError(f"expected a whole number of {least} or more, got {value!r}")
        return int(str(value))

    return parse


def _seconds(value: object) -> float:
    try:
        seconds = float(str(value))
    except ValueError:
        seconds = math.nan
    if not 0 < seconds <= 1_000_000:
        raise ValueError(f"expected seconds, above 0 and up to 1000000, got {value!r}")
    return seconds


def _words(value: object) -> tuple[str, ...]:
    if isinstance(value, str):
        return tuple(shlex.split(value))
    if not isinstance(value, list) or not all(isinstance(word, str) for word in value):
        raise ValueError(f'expected a list of strings, such as ["-k", "fast"], got {value!r}')
    return tuple(value)


def _name(value: object) -> str:
    return canonicalize_name(_text(value))


def requirement(value: object) -> str:
    try:
        return str(Requirement(_text(value)))
    except InvalidRequirement:
        raise ValueError(
            f"{value!r} is not a requirement. Write NAME, NAME==VERSION or 'NAME @ URL'."
        ) from None


def _upstream(value: object) -> str:
    parsed = Requirement(requirement(value))
    if parsed.specifier or parsed.extras or parsed.marker:
        raise ValueError(
            f"expected NAME or 'NAME @ URL', got {value!r}. Choose releases with `versions`."
        )
    return str(parsed)


def _python(value: object) -> str:
    if isinstance(value, float):
        raise ValueError('put the version in quotes, as in "3.10": as a number, that is 3.1')
    request = _text(value)
    if "/" in request or os.sep in request:
        return request
    version = re.fullmatch(r"(?:c?python)?((\d+)\.(\d+)(\.\d+)?((a|b|rc)\d+)?t?)", request.lower())
    if not version:
        raise ValueError(f"expected a version such as 3.12, or a path, got {request!r}")
    if (int(version[2]), int(version[3])) < OLDEST_PYTHON:
        raise ValueError(f"cells need Python 3.8 or newer, got {request}")
    return version[1]


def _specifier(value: object) -> str:
    text = _text(value)
    try:
        return str(SpecifierSet(f"=={text}" if text[0].isdigit() else text))
    except InvalidSpecifier:
        raise ValueError(f"expected a specifier such as '>=1.2,<2', got {text!r}") from None


def moment(value: object) -> dt.datetime:
    """A point in time. A date means the end of that day, and no zone means UTC."""
    text = value.isoformat() if isinstance(value, dt.date) else str(value).strip()
    try:
        when = dt.datetime.fromisoformat(f"{text}T23:59:59" if len(text) <= 10 else text)
    except ValueError:
        raise ValueError(
            f"expected a date such as 2025-06-30, or 2025-06-30T12:00:00Z, got {value!r}"
        ) from None
    return when.astimezone(dt.UTC) if when.tzinfo else when.replace(tzinfo=dt.UTC)


def _host(value: object) -> str:
    if "/" in (host := _text(value)) or host.count(":") == 1:
        raise ValueError(
            f"expected a host without scheme or port, such as example.com, got {host!r}"
        )
    return host


def _variable_name(value: object) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", name := _text(value)):
        # The value is not shown: it may be a secret that was pasted in.
        raise ValueError("expected only the name of a variable, such as API_KEY")
    return name


def _variables(value: object) -> tuple[tuple[str, str | None], ...]:
    if isinstance(value, dict):
        if not all(type(text) in (str, int) for text in value.values()):
            raise ValueError('put each value in quotes, as in { DEBUG = "true" }')
        return tuple((_variable_name(name), str(text)) for name, text in value.items())
    pairs = (entry.partition("=") for entry in _each(_text)(value))
    return tuple((_variable_name(name), text if sign else None) for name, sign, text in pairs)


@dataclass(frozen=True)
class Known:
    """A cause that the maintainer has acknowledged."""

    package: str
    versions: str
    reason: str
    expires: dt.date


def _known(value: object) -> tuple[Known, ...]:
    keys = {"package", "versions", "reason", "expires"}
    entries = []
    for entry in value if isinstance(value, list) else [value]:
        if not isinstance(entry, dict) or entry.keys() != keys:
            raise ValueError(
                'expected entries such as { package = "dep", versions = ">=2", '
                'reason = "capped", expires = 2030-01-31 }'
            )
        texts = _name(entry["package"]), _specifier(entry["versions"]), _text(entry["reason"])
        entries.append(Known(*texts, moment(entry["expires"]).date()))
    return tuple(entries)


def _setting(parse: Callable[[object], object], default: object, *, per_lane: bool = True) -> Any:
    return dataclasses.field(default=default, metadata={"parse": parse, "per_lane": per_lane})


@dataclass(frozen=True, kw_only=True)
class Settings:
    """docs/reference/settings.md describes each."""

    subject: str | None = _setting(_text, None)
    extras: tuple[str, ...] = _setting(_each(_name), ())
    all_extras: bool = _setting(_flag, False)
    groups: tuple[str, ...] | None = _setting(_each(_name), None)
    with_: tuple[str, ...] = _setting(_each(requirement), ())
    upstream: tuple[str, ...] = _setting(_each(_upstream), ())
    python: tuple[str, ...] = _setting(_each(_python), ())
    versions: str | None = _setting(_specifier, None)
    sample: int = _setting(_at_least(2), 5)
    pre: bool = _setting(_flag, False)
    as_of: dt.datetime | None = _setting(moment, None)
    lock: str | None = _setting(_text, None)
    include: tuple[str, ...] = _setting(_each(_text), ())
    command: tuple[str, ...] = _setting(_words, ())
    pytest_args: tuple[str, ...] = _setting(_words, ())
    env: tuple[tuple[str, str | None], ...] = _setting(_variables, ())
    secrets: tuple[str, ...] = _setting(_each(_variable_name), ())
    allow_hosts: tuple[str, ...] = _setting(_each(_host), ())
    may_skip: tuple[str, ...] = _setting(_each(_text), ())
    deprecations: str = _setting(_one_of("list", "error"), "list")
    timeout: float = _setting(_seconds, 1800.0)
    retries: int = _setting(_at_least(0), 1)
    no_cache: bool = _setting(_flag, False)
    no_blame: bool = _setting(_flag, False)
    known: tuple[Known, ...] = _setting(_known, ())
    blame_budget: float = _setting(_seconds, 900.0, per_lane=False)
    lanes: tuple[str, ...] = _setting(_each(_one_of(*LANES)), (), per_lane=False)
    jobs: int = _setting(_at_least(1), os.cpu_count() or 1, per_lane=False)
    json: str | None = _setting(_text, None, per_lane=False)
    html: str | None = _setting(_text, None, per_lane=False)
    junit: str | None = _setting(_text, None, per_lane=False)


_FIELDS = {f.name.rstrip("_").replace("_", "-"): f for f in dataclasses.fields(Settings)}


def _parse(table: Mapping[str, object], label: Callable[[str], str]) -> dict[str, Any]:
    values = {}
    for key, value in table.items():
        try:
            values[_FIELDS[key].name] = _FIELDS[key].metadata["parse"](value)
        except ValueError as error:
            raise UsageError(f"{label(key)}: {error}") from None
    return values


def checked_table(table: object, title: str, keys: set[str]) -> dict[str, Any]:
    """`table`, if it is one and holds no key but `keys`."""
    if not isinstance(table, dict):
        raise UsageError(f"pyproject.toml: {title} must be a table, headed [{title}]")
    for key in table:
        if key not in keys:
            fix = "It belongs under [tool.canary]." if key in _FIELDS else suggest(key, keys)
            raise UsageError(f"pyproject.toml: [{title}] has no key {key!r}. {fix}")
    return table


def _parse_table(table: object, title: str, keys: set[str]) -> dict[str, Any]:
    own = {k: v for k, v in checked_table(table, title, keys).items() if k in _FIELDS}
    return _parse(own, lambda key: f"pyproject.toml: {key} in [{title}]")


class Configuration:
    """All settings of one call, checked at once so that a mistake shows before anything runs."""

    def __init__(self, table: Any, flags: Mapping[str, object]) -> None:
        self._base = _parse_table(table, "tool.canary", {*_FIELDS, *LANES, "release", "api"})
        per_lane = {key for key, field in _FIELDS.items() if field.metadata["per_lane"]}
        self._lanes = {
            lane: _parse_table(table.get(lane, {}), f"tool.canary.{lane}", per_lane)
            for lane in LANES
        }
        self._flags = _parse(flags, lambda key: "lane" if key == "lanes" else f"--{key}")
        self._keep_secrets_to_live()
        for lane in (
            lane for lane in LANES if lane != "matrix" and "versions" in self._lanes[lane]
        ):
            raise UsageError(
                f"pyproject.toml: versions in [tool.canary.{lane}] "
                "belongs under [tool.canary.matrix]"
            )

    def settings(self, lane: str | None = None) -> Settings:
        values = {**self._base, **(self._lanes[lane] if lane else {})}
        # `--with` adds to the project's list: it must not take away what the tests need.
        added = (*values.get("with_", ()), *self._flags.get("with_", ()))
        return Settings(**{**values, **self._flags, "with_": added})

    def _keep_secrets_to_live(self) -> None:
        secrets = set(self.settings("live").secrets)
        for lane in (lane for lane in LANES if lane != "live"):
            if "secrets" in self._lanes[lane]:
                raise UsageError(
                    f"pyproject.toml: secrets in [tool.canary.{lane}]: only the live lane gets "
                    "secrets. Move it to [tool.canary.live]."
                )
            for name, value in self.settings(lane).env:
                if name in secrets and value is None:
                    raise UsageError(
                        f"pyproject.toml: env would pass the secret {name} to the {lane} lane. "
                        f'Remove it from env, or give it a dummy value: "{name}=dummy".'
                    )
