"""The one report of a run, from which every view is drawn. docs/report.md describes its JSON."""

import datetime as dt
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum

import msgspec

from canary import __version__
from canary.outcome import Deprecation, Failure, Imported, Kind, Status

FORMAT = 1


class Light(StrEnum):
    GREEN = "green"
    RED = "red"
    INCONCLUSIVE = "inconclusive"

    @property
    def exit_code(self) -> int:
        return {Light.GREEN: 0, Light.RED: 1, Light.INCONCLUSIVE: 3}[self]


def worst(lights: Iterable[Light]) -> Light:
    """Green takes evidence: with no lights at all, the result is inconclusive."""
    seen = set(lights)
    if Light.RED in seen:
        return Light.RED
    return Light.GREEN if seen == {Light.GREEN} else Light.INCONCLUSIVE


class Verdict(StrEnum):
    PASSED = "passed"
    FLAKY = "flaky"
    FAILED = "failed"
    CRASHED = "crashed"
    TIMED_OUT = "timed-out"
    UNINSTALLABLE = "uninstallable"
    INFRASTRUCTURE = "infrastructure"
    NOTHING_RAN = "nothing-ran"
    UNPROVEN = "unproven"

    @property
    def light(self) -> Light:
        if self in (Verdict.PASSED, Verdict.FLAKY):
            return Light.GREEN
        if self in (Verdict.INFRASTRUCTURE, Verdict.NOTHING_RAN, Verdict.UNPROVEN):
            return Light.INCONCLUSIVE
        return Light.RED


@dataclass(frozen=True, kw_only=True)
class CellReport:
    lane: str
    python: str
    verdict: Verdict
    status: Light
    cached: bool = False
    subject: str | None = None
    # The upstreams that the lane chose versions of.
    upstreams: dict[str, str] = field(default_factory=dict)
    packages: dict[str, str] = field(default_factory=dict)
    imported: tuple[Imported, ...] = ()
    control: str | None = None
    counts: dict[str, int] = field(default_factory=dict)
    failures: tuple[Failure, ...] = ()
    flaky: tuple[Failure, ...] = ()
    xpassed: tuple[str, ...] = ()
    deprecations: tuple[Deprecation, ...] = ()
    blocked: tuple[str, ...] = ()
    # Why the cell could not run, or why it establishes less than was asked.
    problems: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    seconds: float = 0.0
    log: str | None = None
    pins: str | None = None

    @property
    def tally(self) -> str:
        parts = [f"{self.counts[status]} {status}" for status in Status if status in self.counts]
        if lost := sum(failure.kind is Kind.LOST for failure in self.failures):
            parts.append(f"{lost} no longer run")
        return ", ".join(parts)


@dataclass(frozen=True)
class Remark:
    """Something about a lane as a whole."""

    lane: str
    message: str


@dataclass(frozen=True, kw_only=True)
class Report:
    format: int = FORMAT
    status: Light
    tool: str = __version__
    started: dt.datetime
    as_of: dt.datetime | None = None
    cells: tuple[CellReport, ...]
    causes: tuple[()] = ()
    problems: tuple[Remark, ...] = ()
    notes: tuple[Remark, ...] = ()
    folder: str

    def to_json(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self)) + b"\n"
