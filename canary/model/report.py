"""The one report of a run, from which every view is drawn. See docs/reference/report.md."""

import datetime as dt
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from canary import __version__
from canary._util.errors import UsageError
from canary.model.commit import Commit
from canary.model.findings import Code, Finding, Light, status_of
from canary.model.migration import with_findings
from canary.model.outcome import Deprecation, Failure, Imported, Kind, Phase, Status

FORMAT = 1
# GitHub's limit for a matrix.
MOST_SHARDS = 256
# Stands for the package in a cause that is a version of the interpreter.
PYTHON = "python"
# One without a zone cannot be compared with the others.
Time = Annotated[dt.datetime, msgspec.Meta(tz=True)]
_STATUSES = dict(zip("F.sxX", Status, strict=True))


class Verdict(StrEnum):
    PASSED = "passed"
    FLAKY = "flaky"
    KNOWN = "known"
    FAILED = "failed"
    CRASHED = "crashed"
    TIMED_OUT = "timed-out"
    UNINSTALLABLE = "uninstallable"
    INFRASTRUCTURE = "infrastructure"
    NOTHING_RAN = "nothing-ran"
    UNPROVEN = "unproven"

    @property
    def light(self) -> Light:
        if self in (Verdict.PASSED, Verdict.FLAKY, Verdict.KNOWN):
            return Light.GREEN
        if self in (Verdict.INFRASTRUCTURE, Verdict.NOTHING_RAN, Verdict.UNPROVEN):
            return Light.INCONCLUSIVE
        return Light.RED


def _derive(report: object, **values: object) -> None:
    """Set the keys that follow from the findings, and so can never disagree with them."""
    for name, value in values.items():
        object.__setattr__(report, name, value)


@dataclass(frozen=True, kw_only=True)
class CellReport:
    lane: str
    python: str
    verdict: Verdict
    status: Light = field(init=False, default=Light.INCONCLUSIVE)
    findings: tuple[Finding, ...] = ()
    # How far it got, unless something outside it was at fault.
    phase: Phase | None = None
    cached: bool = False
    subject: str | None = None
    # The upstreams that the lane chose versions of.
    upstreams: dict[str, str] = field(default_factory=dict)
    # The subject's bounds on its dependencies.
    declared: dict[str, str] = field(default_factory=dict)
    packages: dict[str, str] = field(default_factory=dict)
    imported: tuple[Imported, ...] = ()
    control: str | None = None
    # Whether the control has the very same pins, and so says nothing about any release.
    is_own_control: bool = False
    counts: dict[str, int] = field(default_factory=dict)
    # A character for each of the report's `tests`. `Report.results` reads it.
    results: str = ""
    failures: tuple[Failure, ...] = ()
    flaky: tuple[Failure, ...] = ()
    xpassed: tuple[str, ...] = ()
    deprecations: tuple[Deprecation, ...] = ()
    blocked: tuple[str, ...] = ()
    # Why the cell could not run, or why it establishes less than was asked.
    problems: tuple[str, ...] = field(init=False, default=())
    notes: tuple[str, ...] = ()
    seconds: float = 0.0
    log: str | None = None
    pins: str | None = None
    # The end of the log of a cell that is not green, for readers on another machine.
    output: str | None = None

    def __post_init__(self) -> None:
        informing = (finding.message for finding in self.findings if not finding.status)
        _derive(
            self,
            status=status_of(self.findings),
            problems=tuple(finding.message for finding in self.findings if finding.is_problem),
            notes=tuple(dict.fromkeys((*self.notes, *informing))),
        )

    @property
    def minor(self) -> str:
        """The Python without its patch level, which changes under a CI job unasked."""
        return ".".join(self.python.split(".")[:2])

    def version_of(self, package: str) -> str | None:
        return self.python if package == PYTHON else self.packages.get(package)

    @property
    def varied(self) -> str | None:
        """The one upstream that a cell of the matrix is about."""
        return next(iter(self.upstreams), None) if self.lane == "matrix" else None

    @property
    def tally(self) -> str:
        parts = [f"{self.counts[status]} {status}" for status in Status if status in self.counts]
        if lost := sum(failure.kind is Kind.LOST for failure in self.failures):
            parts.append(f"{lost} no longer run")
        return ", ".join(parts)


class Sighting(NamedTuple):
    cell: CellReport
    failure: Failure


def sightings(cells: Iterable[CellReport]) -> Iterator[Sighting]:
    return (Sighting(cell, failure) for cell in cells for failure in cell.failures)


@dataclass(frozen=True)
class Remark:
    """Something about a lane as a whole."""

    lane: str
    message: str


@dataclass(frozen=True)
class Change:
    version: str
    error: str


@dataclass(frozen=True, kw_only=True)
class Cause:
    """A release that broke tests."""

    package: str
    last_good: str
    first_bad: str
    tests: tuple[str, ...]
    error: str
    where: str | None
    lanes: tuple[str, ...]
    released: dt.date | None = None
    yanked: tuple[str, ...] = ()
    # Releases between the two that gave no answer. With any, the cause is a range.
    untested: tuple[str, ...] = ()
    moved_with: dict[str, str] = field(default_factory=dict)
    together_with: dict[str, str] = field(default_factory=dict)
    changes: tuple[Change, ...] = ()
    test_only: bool = False
    fixed_in: str | None = None
    still_in: str | None = None
    # The date of `as-of`, if it hid releases that might fix it.
    looked_until: dt.date | None = None
    links: tuple[str, ...] = ()
    reproduce: str | None = None
    pins: str | None = None
    known: str | None = None
    # The changes in the package's API that the error points at.
    api: tuple[str, ...] = ()
    # How far a cell gets with the first bad release.
    phase: Phase = Phase.RUN
    # If the package is a build requirement: what it keeps from building, as NAME VERSION.
    breaks_build_of: str | None = None
    # Where the tests stop with the last good release, if they do not pass there either.
    error_before: str | None = None
    # Nothing shows that they stop earlier now than they did then.
    only_changed: bool = False
    # The lines of the package's changelog that bear on the error, and a link to all its changes.
    changelog: tuple[str, ...] = ()
    compare: str | None = None
    # What other packages have to do with it, in sentences.
    others: tuple[str, ...] = ()
    commit: Commit | None = None

    @property
    def identity(self) -> tuple[str, str, str]:
        return self.package, self.last_good, self.first_bad


def merged(causes: Iterable[Cause]) -> tuple[Cause, ...]:
    """Each release once, with all of its tests and lanes, and its fullest description."""
    found: dict[tuple[str, str, str], Cause] = {}
    for cause in causes:
        earlier = found.get(cause.identity, cause)
        stays = bool(earlier.reproduce and (earlier.commit or not cause.commit))
        if earlier.only_changed != cause.only_changed:  # A break outranks a changed error.
            stays = cause.only_changed
        found[cause.identity] = replace(
            earlier if stays else cause,
            tests=tuple(dict.fromkeys((*earlier.tests, *cause.tests))),
            lanes=tuple(dict.fromkeys((*earlier.lanes, *cause.lanes))),
        )
    return tuple(found.values())


@dataclass(frozen=True)
class Remedy:
    """Bounds under which a lane was seen to give the control's result again."""

    lane: str
    requirements: tuple[str, ...]
    # Bounds on build requirements: of what has no wheel, and of the project's own build.
    build_constraints: tuple[str, ...] = ()
    build_requires: tuple[str, ...] = ()


@dataclass(frozen=True)
class Stretch:
    """Neighbouring releases with one result. It is inferred for those that did not run."""

    works: bool
    ran: tuple[str, ...]
    inferred: tuple[str, ...]
    error: str | None = None


@dataclass(frozen=True, kw_only=True)
class Range:
    """The releases of one upstream that work."""

    package: str
    declared: str
    status: Light
    extra: str | None = None
    oldest: str | None = None
    newest: str | None = None
    stretches: tuple[Stretch, ...] = ()
    untested: tuple[str, ...] = ()
    findings: tuple[str, ...] = ()
    # The specifier to declare, if it differs.
    suggested: str | None = None

    @property
    def finding(self) -> Finding:
        code = {Light.GREEN: Code.PASSED, Light.RED: Code.FAILED}.get(self.status)
        return Finding(code or Code.UNPROVEN_BOUND, "; ".join(self.findings), self.package)


@dataclass(frozen=True)
class Shard:
    plan: str
    # From 1. The plan itself is 0.
    number: Annotated[int, msgspec.Meta(ge=0, le=MOST_SHARDS)]
    count: Annotated[int, msgspec.Meta(ge=0, le=MOST_SHARDS)]


@dataclass(frozen=True, kw_only=True)
class Report:
    format: int = FORMAT
    status: Light = field(init=False, default=Light.INCONCLUSIVE)
    tool: str = __version__
    started: Time
    as_of: Time | None = None
    cells: tuple[CellReport, ...]
    causes: tuple[Cause, ...] = ()
    # Ranges that a search had reached, unconfirmed, when its time ran out.
    leads: tuple[Cause, ...] = ()
    # Tests that failed in a cell, and that a search then saw pass and fail under the same pins.
    unsteady: tuple[str, ...] = ()
    remedies: tuple[Remedy, ...] = ()
    bounds: tuple[Range, ...] = ()
    # Those about a lane as a whole. Each cell has its own.
    findings: tuple[Finding, ...] = ()
    problems: tuple[Remark, ...] = field(init=False, default=())
    notes: tuple[Remark, ...] = ()
    runs: int = 0
    folder: str
    # The project's folder, from the top of its repository.
    project: str | None = None
    # Each id once, as many cells run the same tests.
    tests: tuple[str, ...] = ()
    shard: Shard | None = None

    def __post_init__(self) -> None:
        of_cells = (finding for cell in self.cells for finding in cell.findings)
        _derive(
            self,
            status=status_of((*self.findings, *of_cells, *(r.finding for r in self.bounds))),
            problems=tuple(Remark(f.lane or "", f.message) for f in self.findings if f.is_problem),
        )

    def results(self, cell: CellReport) -> dict[str, Status]:
        letters = zip(self.tests, cell.results, strict=False)
        return {test: _STATUSES[letter] for test, letter in letters if letter in _STATUSES}

    def to_json(self) -> bytes:
        return as_json(self)


def as_json(document: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(document)) + b"\n"


def with_results(report: Report, results: Sequence[Mapping[str, Status]]) -> Report:
    """`report` with each cell's result per test."""
    tests = tuple(dict.fromkeys(test for of_cell in results for test in of_cell))
    letters: dict[Status | None, str] = {status: letter for letter, status in _STATUSES.items()}
    cells = (
        replace(cell, results="".join(letters.get(of_cell.get(t), "-") for t in tests).rstrip("-"))
        for cell, of_cell in zip(report.cells, results, strict=True)
    )
    return replace(report, cells=tuple(cells), tests=tests)


def check_version(text: str, key: str) -> None:
    """Raise a ValueError that names `key`, unless `text` is a version."""
    try:
        Version(text)
    except ValueError:
        raise ValueError(f"{key} is {text!r}, which is no version") from None


def _checked(report: Report) -> Report:
    """Refuse the texts that readers could not parse."""
    for cause in (*report.causes, *report.leads):
        for key in ("last_good", "first_bad", "fixed_in"):
            if (version := getattr(cause, key)) is not None:
                check_version(version, f"{key} of the cause {cause.package!r}")
    for cell in report.cells:
        if cell.varied:
            check_version(cell.upstreams[cell.varied], f"the matrix's release of {cell.varied!r}")
    for specifier in {text for cell in report.cells for text in cell.declared.values()}:
        SpecifierSet(specifier)
    return report


def load(path: Path) -> Report:
    try:
        document = msgspec.json.decode(path.read_bytes(), type=dict)
        if (found := document.get("format")) != FORMAT:
            raise UsageError(f"{path} has format {found}, and this release reads {FORMAT}")
        return _checked(msgspec.convert(with_findings(document), Report))
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except KeyError as error:
        raise UsageError(f"{path} is not a whole report: the key {error} is missing") from None
    except (msgspec.DecodeError, RecursionError, TypeError, ValueError) as error:
        raise UsageError(f"{path} is not a whole report: {error}") from None
