"""Python as a cause: the same pins do better on one version than on the next."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from packaging.version import Version

from canary._util import threads
from canary._util.errors import Obstacle, WrongPython
from canary.blame import describe
from canary.cell.trials import Trials, may_be_a_clash
from canary.evaluate.result import CellResult
from canary.lanes import planning
from canary.model.cell import Cell
from canary.model.evidence import Trial
from canary.model.ids import selection_for
from canary.model.outcome import Failure, Kind, Outcome
from canary.model.pins import exactly
from canary.model.report import PYTHON, Cause
from canary.model.requests import admitting
from canary.model.setbacks import Measure, Setback, gains
from canary.model.stops import is_about_api
from canary.project.project import Project
from canary.resolve import pythons
from canary.search.bisection import narrow

_RERUNS = (1, 2)


def _minor(version: str) -> int:
    return Version(version).minor


class PythonSearch:
    def __init__(
        self, project: Project, trials: Trials, red: CellResult, failures: Sequence[Failure]
    ) -> None:
        self._project, self._trials, self._red, self._failures = project, trials, red, failures
        self._bad, self._setup = red.judged, red.choice.setup
        self._own = _minor(self._setup.python.version)
        self._seen: dict[int, Trial | None] = {self._own: self._bad}
        self._peers = trials.evidence.on_other_pythons(self._bad)
        self._paths: dict[int, str] = {}

    def _at_hand(self) -> dict[int, str]:
        """Take one interpreter for each minor version: the run's own, else the newest."""
        installed = sorted(pythons.installed(self._trials.catalog.uv).items())
        used = (trial.cell.setup.python for trial in (*self._peers, self._bad))
        return {v.minor: path for v, path in installed} | {_minor(p.version): p.path for p in used}

    def _on(self, minor: int) -> Trial | None:
        """Run the failing tests under the red cell's pins. None if they do not install there."""
        if minor not in self._seen:
            self._seen[minor] = None
            with contextlib.suppress(Obstacle, WrongPython):
                catalog, lane = self._trials.catalog, self._red.choice.lane
                setup = planning.set_up(self._project, catalog, lane, self._paths[minor])
                setup = replace(setup, selection=selection_for(f.test for f in self._failures))
                resolution = self._bad.cell.resolution
                pins = [pin for pin in resolution.pins if pin[0] in self._bad.pins]
                located = [p.pin for p in resolution.packages if p.url and p.name in self._bad.pins]
                request = replace(
                    self._bad.request,
                    constraints=(*exactly(pins), *located),
                    direct=(),
                    lowest=False,
                    at_once=True,
                    uncapped=resolution.uncapped,
                )
                trial = self._trials.attempt(setup, admitting(setup, request, pins), resumable=True)
                self._seen[minor] = trial if trial.outcome.was_installed else None
        return self._seen[minor]

    def _gains(
        self, failures: Sequence[Failure], bad: Outcome, good: Outcome
    ) -> dict[str, Setback]:
        return gains(failures, bad, good, self._setup.settings)

    def _farthest(self, minors: Sequence[int]) -> int | None:
        """Find the last of these on which the pins install."""
        return next((minor for minor in reversed(minors) if self._on(minor)), None)

    def causes(self) -> list[Cause]:
        failures, bad = list(self._failures), self._bad.outcome
        peers = [
            _minor(peer.cell.setup.python.version)
            for peer in self._peers
            if self._gains(failures, bad, peer.outcome)
        ]
        # Another Python means a whole install, so it takes a sign that it may help.
        is_likely = any(is_about_api(f.error) or f.kind is Kind.CRASH for f in failures)
        if self._red.choice.lane.has_own_subject or not (peers or is_likely):
            return []
        self._paths = self._at_hand()
        older = sorted((minor for minor in self._paths if minor < self._own), reverse=True)
        newer = sorted(minor for minor in self._paths if minor > self._own)
        starts = [[minor] for minor in (*peers, *older[:1])] + [older, newer] * is_likely
        found: list[Cause] = []
        for start in starts:
            minor = self._farthest(start) if failures else None
            good = self._seen[minor] if minor else None
            while minor and good and (better := self._gains(failures, bad, good.outcome)):
                cause = self._explain(good, better)
                found += filter(None, [cause])
                done = [better[test].failure.test for test in (cause.tests if cause else better)]
                failures = [failure for failure in failures if failure.test not in done]
        return found

    def _explain(self, control: Trial, better: Mapping[str, Setback]) -> Cause | None:
        """Find the version at which the first of these tests begins to fail."""
        test, setback = next(iter(better.items()))
        measure = Measure(test, (), control.outcome, setback.failure, self._setup.settings)
        start = _minor(control.cell.setup.python.version)
        step = 1 if start < self._own else -1
        minors = [m for m in range(start, self._own + step, step) if m in self._paths]

        def are_good(places: list[int]) -> list[bool | None]:
            trials = threads.each(self._on, [minors[place] for place in places])
            results = (measure(trial.outcome) if trial else None for trial in trials)
            return [None if result is None else result is True for result in results]

        low, high = (minors[place] for place in narrow(0, len(minors) - 1, are_good, 1))
        good, bad = filter(None, map(self._on, (low, high)))
        failure, before = measure(bad.outcome), measure.result(good.outcome)
        assert isinstance(failure, Failure)
        flipped = better.keys() & self._gains(bad.outcome.failures, bad.outcome, good.outcome)
        for number in _RERUNS:
            again = partial(self._trials.again, number=number, alone=may_be_a_clash([failure]))
            passing, failing = threads.each(again, (good, bad))
            flipped &= self._gains(failing.failures, failing, passing).keys()
        if test not in flipped:
            return None
        return Cause(
            package=PYTHON,
            last_good=good.cell.setup.python.version,
            first_bad=bad.cell.setup.python.version,
            tests=tuple(name for name in better if name in flipped),
            error=failure.error,
            error_before=before.error if isinstance(before, Failure) else None,
            where=failure.where,
            phase=bad.outcome.phase,
            lanes=(self._red.choice.lane.name,),
            untested=tuple(f"3.{minor}" for minor in range(low + step, high, step)),
            reproduce=self._reproduction(bad.cell, test),
        )

    def _reproduction(self, cell: Cell, test: str) -> str:
        settings = replace(cell.setup.settings, python=(cell.setup.python.minor,))
        cell = replace(cell, setup=replace(cell.setup, settings=settings))
        catalog, lane = self._trials.catalog, self._red.choice.lane
        return describe.reproduction(self._project, catalog, lane, cell, test)
