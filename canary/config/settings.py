"""Load [tool.canary]. A flag beats the lane's table, which beats the main one."""

import datetime as dt
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from canary._util.errors import UsageError
from canary.config import tables, values
from canary.config.lanes import LANES
from canary.config.tables import setting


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
    for entry in values.listed(value):
        if not isinstance(entry, dict) or entry.keys() != keys:
            raise ValueError(
                'expected entries such as { package = "dep", versions = ">=2", '
                'reason = "capped", expires = 2030-01-31 }'
            )
        texts = (
            values.package(entry["package"]),
            values.specifier(entry["versions"]),
            values.text(entry["reason"]),
        )
        entries.append(Known(*texts, values.moment(entry["expires"]).date()))
    return tuple(entries)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Hold [tool.canary] for one lane. docs/reference/settings.md describes each key."""

    subject: str | None = setting(values.text, None)
    extras: tuple[str, ...] = setting(values.each(values.package), ())
    all_extras: bool = setting(values.switch, False)
    groups: tuple[str, ...] | None = setting(values.each(values.package), None)
    with_: tuple[str, ...] = setting(values.each(values.requirement), ())
    upstream: tuple[str, ...] = setting(values.each(values.upstream), ())
    python: tuple[str, ...] = setting(values.each(values.python), ())
    versions: str | None = setting(values.specifier, None)
    sample: int = setting(values.at_least(2), 5)
    pre: bool = setting(values.switch, False)
    as_of: dt.datetime | None = setting(values.moment, None)
    lock: str | None = setting(values.text, None)
    include: tuple[str, ...] = setting(values.each(values.text), ())
    command: tuple[str, ...] = setting(values.words, ())
    pytest_args: tuple[str, ...] = setting(values.words, ())
    env: tuple[tuple[str, str | None], ...] = setting(values.variables, ())
    secrets: tuple[str, ...] = setting(values.each(values.variable_name), ())
    allow_hosts: tuple[str, ...] = setting(values.each(values.host), ())
    may_skip: tuple[str, ...] = setting(values.each(values.text), ())
    deprecations: str = setting(values.one_of("list", "error"), "list")
    timeout: float = setting(values.seconds, 1800.0)
    retries: int = setting(values.at_least(0), 1)
    no_cache: bool = setting(values.switch, False)
    no_blame: bool = setting(values.switch, False)
    known: tuple[Known, ...] = setting(_known, ())
    blame_budget: float = setting(values.seconds, 900.0, for_all_lanes=True)
    commits: bool = setting(values.switch, False, for_all_lanes=True)
    repository: tuple[tuple[str, str], ...] = setting(values.repositories, (), for_all_lanes=True)
    lanes: tuple[str, ...] = setting(values.each(values.one_of(*LANES)), (), for_all_lanes=True)
    jobs: int = setting(values.at_least(1), os.cpu_count() or 1, for_all_lanes=True)
    json: str | None = setting(values.text, None, for_all_lanes=True)
    html: str | None = setting(values.text, None, for_all_lanes=True)
    junit: str | None = setting(values.text, None, for_all_lanes=True)


def _lane_table(table: object, lane: str) -> dict[str, Any]:
    found = tables.read(Settings, table, title := f"tool.canary.{lane}")
    for key, field in tables.keys(Settings).items():
        if field.name in found and field.metadata.get("for_all_lanes"):
            raise UsageError(
                f"pyproject.toml: [{title}] has no key {key!r}. It belongs under [tool.canary]."
            )
    if lane != "matrix" and "versions" in found:
        raise UsageError(
            f"pyproject.toml: versions in [{title}] belongs under [tool.canary.matrix]"
        )
    if lane != "live" and "secrets" in found:
        raise UsageError(
            f"pyproject.toml: secrets in [{title}]: only the live lane gets secrets. "
            "Move it to [tool.canary.live]."
        )
    return found


class Configuration:
    """Check all settings of one call at once, so that a mistake shows before anything runs."""

    def __init__(self, table: Any, flags: Mapping[str, object]) -> None:
        self._base = tables.read(Settings, table, "tool.canary", (*LANES, "release", "api"))
        self._lanes = {lane: _lane_table(table.get(lane, {}), lane) for lane in LANES}
        self._flags = tables.parse(Settings, flags)
        self._keep_secrets_to_live()

    def settings(self, lane: str | None = None) -> Settings:
        lasting = self._base | self._lanes[lane] if lane else self._base
        return Settings(**tables.overlaid(lasting, self._flags))

    def _keep_secrets_to_live(self) -> None:
        secrets = set(self.settings("live").secrets)
        for lane in (lane for lane in LANES if lane != "live"):
            for name, value in self.settings(lane).env:
                if name in secrets and value is None:
                    raise UsageError(
                        f"pyproject.toml: env would pass the secret {name} to the {lane} lane. "
                        f'Remove it from env, or give it a dummy value: "{name}=dummy".'
                    )
