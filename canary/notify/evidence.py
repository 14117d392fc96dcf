"""Whether a report shows that an issue's trouble is over. Absence of a failure does not."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

from canary.ids import enclosing, function_of
from canary.notify import symptoms
from canary.notify.record import EVERY_TEST, Place, Record, Topic
from canary.outcome import SESSION, Status
from canary.report import CellReport, Light, Report, Verdict


def digest(cell: CellReport) -> str:
    pins = repr((cell.minor, sorted(cell.packages.items())))
    return hashlib.sha256(pins.encode()).hexdigest()[:8]


def _with_wholes(tests: Iterable[str]) -> set[str]:
    return {name for test in tests for name in enclosing(test)}


@dataclass(frozen=True)
class _Showing:
    """The ids of the tests at one place, with those of their functions, files and folders."""

    collected: set[str]
    passed: set[str]
    failed: set[str]
    # Tests, files or the session that failed as such.
    failures: set[str]

    def _name(self, test: str) -> str:
        if test == EVERY_TEST:
            return SESSION
        # A parameter's id may hold a version, and so change with the fix.
        return test if test in self.collected else function_of(test)

    def fails(self, test: str) -> bool:
        if test in self.collected:
            return test in self.failed
        return self._name(test) in self.failed or not self.failures.isdisjoint(enclosing(test))

    def passes(self, test: str) -> bool:
        return self._name(test) in self.passed and not self.fails(test)


class Evidence:
    def __init__(self, report: Report) -> None:
        self._report = report
        self._cells = defaultdict(list)
        for cell in report.cells:
            self._cells[Place.of(cell)].append(cell)
        # Any of these may stand for a cell that is missing.
        self._incomplete = {remark.lane for remark in report.problems} | {
            cell.lane
            for cell in report.cells
            if not cell.packages and not cell.upstreams and cell.lane == "matrix"
        }

    def _witnesses(self, record: Record, place: Place) -> list[CellReport]:
        """The cells at a place, unless there is a doubt about any of them."""

        def is_sound(cell: CellReport) -> bool:
            # A stored pass under the very pins that failed may be older than the failure.
            is_stale = cell.cached and digest(cell) in record.pins
            is_unsure = cell.status is Light.INCONCLUSIVE or cell.problems
            return not (is_stale or is_unsure or cell.verdict is Verdict.UNINSTALLABLE)

        found = self._cells.get(place, [])
        is_whole = self._incomplete.isdisjoint((place.lane, symptoms.SHARDS))
        return found if is_whole and all(map(is_sound, found)) else []

    def _showing(self, cells: list[CellReport]) -> _Showing:
        results = {pair for cell in cells for pair in self._report.results(cell).items()}
        failures = {failure.test for cell in cells for failure in (*cell.failures, *cell.flaky)}
        failures |= {test for test, status in results if status is Status.FAILED}
        return _Showing(
            {test for test, _ in results},
            _with_wholes(t for t, status in results if status in (Status.PASSED, Status.XPASSED)),
            _with_wholes(failures),
            failures,
        )

    def outstanding(self, record: Record) -> Record:
        """The record without the tests and places that this report clears."""
        witnesses = {place: self._witnesses(record, place) for place in record.places}
        if record.topic is Topic.UNINSTALLABLE:
            return replace(record, tests=(), places=tuple(p for p in witnesses if not witnesses[p]))
        showings = {place: self._showing(cells) for place, cells in witnesses.items()}
        # Not every test runs on every Python, so each needs a pass somewhere and no failure.
        places = tuple(
            place
            for place, showing in showings.items()
            if any(map(showing.fails, record.tests)) or not any(map(showing.passes, record.tests))
        )
        tests = tuple(
            test
            for test in record.tests
            if not any(showing.passes(test) for showing in showings.values())
            or not all(showings[place].passes(test) for place in places)
        )
        return replace(record, tests=tests, places=places if places or not tests else record.places)

    def settles(self, record: Record) -> bool:
        """For a record none of whose symptoms is in the report."""
        report = self._report
        if record.topic is Topic.INCONCLUSIVE:
            return any(cell.status is not Light.INCONCLUSIVE for cell in report.cells)
        if record.topic is Topic.UNPUBLISHED:
            served = symptoms.published(report)
            on_branch = {cell.subject for cell in report.cells if cell.lane != "published"}
            return served is not None and (served not in record.kinds or served in on_branch)
        left = self.outstanding(record)
        return not left.tests and not left.places
