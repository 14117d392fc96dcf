"""Which of a report's failures a cause accounts for."""

from collections.abc import Iterator, Mapping

from packaging.version import InvalidVersion, Version

from canary.model.ids import function_of, with_enclosing
from canary.model.pins import is_downward
from canary.model.report import Cause, CellReport, Report, Sighting, sightings
from canary.model.sameness import error_type


def lies_past(version: str | None, last_good: str, first_bad: str) -> bool:
    """Whether a release lies on the bad side of a boundary."""
    try:
        installed, good, bad = map(Version, (version or "", last_good, first_bad))
    except InvalidVersion:
        return False
    if is_downward(last_good, first_bad):
        return installed < good
    return installed > good or installed == bad


def is_past(cell: CellReport, package: str, last_good: str, first_bad: str) -> bool:
    return lies_past(cell.version_of(package), last_good, first_bad)


def is_between(cause: Cause, good: Mapping[str, str], bad: Mapping[str, str]) -> bool:
    """Whether the second pins have the cause, and the first do not."""
    package, *sides = cause.identity
    return lies_past(bad.get(package), *sides) and not lies_past(good.get(package), *sides)


def explained(report: Report, cause: Cause) -> Iterator[Sighting]:
    if cause.known:
        return  # What it excuses is no longer among the failures.
    tests = set(cause.tests)
    # A file that cannot be imported fails in place of its tests.
    wholes = with_enclosing(tests)
    types = {error_type(error) for error in (cause.error, *(c.error for c in cause.changes))}
    exposed = (
        cell
        for cell in report.cells
        if is_past(cell, *cause.identity)
        and not (cause.fixed_in and _has_fix(cell, cause.package, cause.fixed_in))
    )
    for sighting in sightings(exposed):
        test, error = sighting.failure.test, sighting.failure.error
        if {test, function_of(test)} & tests or (test in wholes and error_type(error) in types):
            yield sighting


def unexplained(report: Report) -> Iterator[Sighting]:
    blamed = {(id(cell), f) for cause in report.causes for cell, f in explained(report, cause)}
    return (s for s in sightings(report.cells) if (id(s.cell), s.failure) not in blamed)


def _has_fix(cell: CellReport, package: str, fixed_in: str) -> bool:
    return Version(cell.packages[package]) >= Version(fixed_in)
