"""Whether a report shows that an issue's trouble is over. Absence of a failure does not."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass, replace

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from canary.github.issues import symptoms
from canary.github.issues.record import EVERY_TEST, FailedRelease, Place, Record, Topic
from canary.model.findings import Code, Light
from canary.model.ids import enclosing, with_enclosing
from canary.model.outcome import INSTALL, SESSION, Status
from canary.model.report import CellReport, Report


def digest(cell: CellReport) -> str:
    pins = repr((cell.minor, sorted(cell.packages.items())))
    return hashlib.sha256(pins.encode()).hexdigest()[:8]


@dataclass(frozen=True)
class _Showing:
    """What became of the tests at one place."""

    # Tests, files or the session.
    failures: set[str]
    # These two also name the functions, files and folders that hold such a test.
    failed: set[str]
    passed: set[str]

    def fails(self, test: str) -> bool:
        test = SESSION if test == EVERY_TEST else test
        return test in self.failed or not self.failures.isdisjoint(enclosing(test))

    def passes(self, test: str) -> bool:
        return (SESSION if test == EVERY_TEST else test) in self.passed and not self.fails(test)


def _is_whole_matrix(report: Report) -> bool:
    """Tell whether no cell is missing, or old releases would speak for one that fails."""
    return not any(
        f.lane == "matrix" or f.code is Code.MISSING_SHARD for f in report.findings if f.is_problem
    ) and all(cell.varied for cell in report.cells if cell.lane == "matrix")


def _avoids_cause(cell: CellReport, record: Record) -> bool:
    """Tell whether something else kept the cell from the release that it was to try."""
    name = record.boundary.package if record.boundary else None
    return any(f.code is Code.HELD_BACK and f.package == name for f in cell.findings)


class Recovery:
    def __init__(self, report: Report) -> None:
        self._report = report
        self._cells = defaultdict(list)
        has_matrix = _is_whole_matrix(report)
        for cell in (cell for cell in report.cells if has_matrix or cell.lane != "matrix"):
            lane, python, _ = own = Place.of(cell)
            for place in {own, Place(lane, python, None), Place(lane, None, None)}:
                self._cells[place].append(cell)

    def _at(self, place: Place) -> list[CellReport]:
        """Once the subject does without an upstream, the rest of the matrix stands in for it."""
        lane = self._cells.get(place._replace(varied=None), [])
        is_dropped = all(cell.declared and place.varied not in cell.packages for cell in lane)
        return lane if is_dropped else self._cells.get(place, [])

    def _witnesses(self, record: Record, place: Place) -> list[CellReport]:
        """Return the cells at a place, unless there is a doubt about any of them."""

        def is_doubtful(cell: CellReport) -> bool:
            # A stored pass under the very pins that failed may be older than the failure.
            is_stale = cell.cached and digest(cell) in record.pins
            is_unsure = cell.status is Light.INCONCLUSIVE or bool(cell.problems)
            return is_stale or is_unsure or _avoids_cause(cell, record)

        found = self._at(place)
        return [] if any(map(is_doubtful, found)) else found

    def _showing(self, record: Record, cells: list[CellReport]) -> _Showing:
        results: set[tuple[str, Status]] = set()
        failures: set[str] = set()
        for cell in cells:
            # A test that never passes here has recovered once it stops where it used to.
            back = {f.test: Status.PASSED for f in cell.failures if record.is_as_before(f)}
            results.update((self._report.results(cell) | back).items())
            failures.update(f.test for f in (*cell.failures, *cell.flaky) if f.test not in back)
        passes = (test for test, status in results if status in (Status.PASSED, Status.XPASSED))
        failures |= {test for test, status in results if status is Status.FAILED}
        installed = {INSTALL for cell in cells if cell.packages}
        return _Showing(failures, with_enclosing(failures), with_enclosing(passes) | installed)

    def _is_excluded(self, release: FailedRelease) -> bool:
        def excludes(cell: CellReport) -> bool:
            if release.package not in cell.declared:
                return bool(cell.declared) and release.package not in cell.packages
            bound = SpecifierSet(cell.declared[release.package])
            return not bound.contains(release.version, prereleases=True)

        return any(map(excludes, self._at(release.place)))

    def _has_passed(self, release: FailedRelease, record: Record) -> bool:
        cells = self._witnesses(record, release.place)
        tried = ((cell, cell.upstreams[cell.varied]) for cell in cells if cell.varied)
        own = self._showing(
            record, [cell for cell, v in tried if Version(v) == Version(release.version)]
        )
        # Not every test runs on every Python.
        due = list(filter(self._showing(record, cells).passes, record.tests))
        return bool(due) and all(map(own.passes, due)) and not any(map(own.fails, record.tests))

    def owed(self, record: Record) -> tuple[FailedRelease, ...]:
        """List the record's releases that are still declared, and were not seen to pass."""
        left = [release for release in record.releases if not self._has_passed(release, record)]
        if record.boundary:
            # Bounds that exclude the release that was sampled may still admit the one to blame.
            blamed = record.boundary.first_bad
            left = [r._replace(version=blamed) if self._is_excluded(r) else r for r in left]
        unsettled = (r for r in left if not (self._is_excluded(r) or self._has_passed(r, record)))
        return tuple(dict.fromkeys(unsettled))

    def outstanding(self, record: Record) -> Record:
        """Return the record without the tests, places and releases that this report clears."""
        record = replace(record, releases=self.owed(record))
        # Other releases do not speak for one that is owed.
        waiting = {release.place for release in record.releases}
        witnesses = {p: [] if p in waiting else self._witnesses(record, p) for p in record.places}
        if record.topic is Topic.UNINSTALLABLE:
            return replace(record, places=tuple(p for p in witnesses if not witnesses[p]))
        showings = {place: self._showing(record, cells) for place, cells in witnesses.items()}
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
        """Tell whether the report clears a record, given that it shows none of its symptoms."""
        report = self._report
        if record.topic is Topic.UNPUBLISHED:
            served = symptoms.published(report)
            on_branch = {cell.subject for cell in report.cells if cell.lane != "published"}
            return served is not None and (served not in record.kinds or served in on_branch)
        if record.topic is Topic.EXAMPLES:
            return any(finding.code is Code.EXAMPLES_FIT for finding in report.findings)
        left = self.outstanding(record)
        return not (left.tests or left.places or left.releases)

    def has_lanes_of(self, record: Record) -> bool:
        return {place.lane for place in record.places} <= {c.lane for c in self._report.cells}
