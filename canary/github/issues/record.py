"""What an issue remembers between runs, in a comment at the top of its body."""

import hashlib
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple, Self

import msgspec

from canary.model.ids import function_of
from canary.model.outcome import INSTALL, Failure, Shift
from canary.model.report import Cause, CellReport, Report, Time, check_version
from canary.model.sameness import shape

FORMAT = 1
# Stands for tests too many to name even by their files.
EVERY_TEST = "*"
_ROOM_FOR_TESTS = 16_000
_MARKER = re.compile(r"^<!-- compat-canary (\{.*\}) -->", re.MULTILINE)


class Topic(StrEnum):
    CAUSE = "cause"
    FAILURES = "failures"
    UNINSTALLABLE = "uninstallable"
    INCONCLUSIVE = "inconclusive"
    UNPUBLISHED = "unpublished"
    EXAMPLES = "examples"


class Moment(NamedTuple):
    """Orders reports. A run that looked at the past is older than one that saw today's index."""

    as_of: Time
    started: Time

    @classmethod
    def of(cls, report: Report) -> Self:
        return cls(min(report.as_of or report.started, report.started), report.started)


class Place(NamedTuple):
    lane: str
    # None stands for all of them.
    python: str | None
    varied: str | None

    @classmethod
    def of(cls, cell: CellReport) -> Self:
        # A cell that got no subject did not get as far as an interpreter either.
        return cls(cell.lane, cell.minor if cell.subject else None, cell.varied)


class FailedRelease(NamedTuple):
    """One that failed in the matrix, whose sample may never hold it again."""

    python: str | None
    package: str
    version: str

    @property
    def place(self) -> Place:
        return Place("matrix", self.python, self.package)


class RecordedCause(NamedTuple):
    package: str
    last_good: str
    first_bad: str


@dataclass(frozen=True, kw_only=True)
class Record:
    format: int = FORMAT
    workflow: str
    topic: Topic
    # The newest report that had anything to say about it.
    seen: Moment
    # The start of the last such run that had a verdict on everything.
    conclusive: Time | None = None
    resolved: bool = False
    boundary: RecordedCause | None = None
    fixed_in: str | None = None
    # For tests that fail with the last good release too: the digest of their error there.
    error_before: str | None = None
    # What has to pass, and where, before it closes.
    tests: tuple[str, ...] = ()
    places: tuple[Place, ...] = ()
    releases: tuple[FailedRelease, ...] = ()
    # The kinds of symptom that it is about.
    kinds: tuple[str, ...] = ()
    # Digests of the pins under which it was last seen.
    pins: tuple[str, ...] = ()

    @property
    def is_about_install(self) -> bool:
        return self.topic is Topic.UNINSTALLABLE or self.tests == (INSTALL,)

    def is_as_before(self, failure: Failure) -> bool:
        """Tell whether a test stops where it did with the last good release."""
        return failure.shift is not Shift.EARLIER and _digest(failure.error) == self.error_before


def _digest(error: str) -> str:
    return hashlib.sha256(shape(error).encode()).hexdigest()[:8]


def digest_before(cause: Cause) -> str | None:
    """Return a digest of the error with the last good release, if it tells the two apart."""
    before = cause.error_before
    return _digest(before) if before and shape(before) != shape(cause.error) else None


def condensed(tests: Iterable[str]) -> tuple[str, ...]:
    """Return the tests, or if an issue has no room for them their functions, or their files."""
    names = sorted(set(tests))
    coarser: list[Callable[[str], str]] = [str, function_of, lambda test: test.partition("::")[0]]
    for level in coarser:
        names = sorted(set(map(level, names)))
        if len(_encoded(names)) <= _ROOM_FOR_TESTS:
            return tuple(names)
    return (EVERY_TEST,)


def renamed(record: Record, report: Report) -> Record:
    """Put its function in place of a case that is gone, as an id may hold a random value."""
    ids, functions = set(report.tests), set(map(function_of, report.tests))
    gone = {test for test in record.tests if test not in ids and function_of(test) in functions}
    tests = (function_of(test) if test in gone else test for test in record.tests)
    return replace(record, tests=tuple(dict.fromkeys(tests)))


def _encoded(value: object) -> bytes:
    # Nothing in a test's id may end the comment, or mention somebody.
    return re.sub(b"[<>@#]", lambda sign: rb"\u%04x" % ord(sign[0]), msgspec.json.encode(value))


def marker(record: Record) -> str:
    return f"<!-- compat-canary {_encoded(record).decode()} -->"


def remarked(body: str, record: Record) -> str:
    """Return the same text with another record."""
    return _MARKER.sub(lambda _: marker(record), body, count=1)


def read(body: str) -> Record | None:
    """Read the first marker only: a later one could be something that a test printed."""
    if not (found := _MARKER.search(body)):
        return None
    try:
        document = msgspec.json.decode(found[1], type=dict)
        if (stated := document.get("format")) != FORMAT:
            raise ValueError(f"it has format {stated}, and this release reads {FORMAT}")
        record = msgspec.convert(document, Record)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(f"its record is damaged: {error}") from None
    if "releases" not in document and record.boundary:
        # An earlier record names no release of the matrix but the one that it blames.
        package, _, first_bad = record.boundary
        pythons = (place.python for place in record.places if place.varied == package)
        record = replace(
            record, releases=tuple(FailedRelease(p, package, first_bad) for p in pythons)
        )
    for version in (*(record.boundary or ())[1:], *(r.version for r in record.releases)):
        check_version(version, "its record is damaged: a release")
    return record
