"""Explaining the regressions of one red cell."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from canary import verdict
from canary.blame import describing, remedy
from canary.blame.lab import Laboratory, Span
from canary.engine import Engine, Trial
from canary.errors import Uninstallable
from canary.lanes.examination import Examination, settle
from canary.outcome import COMMAND, SESSION, Failure, Kind, signature
from canary.report import Cause, Remark, Remedy, merged
from canary.search.confirming import confirmed
from canary.search.culprits import Findings, Move, find_culprits
from canary.search.releases import Boundary, Probe
from canary.words import counted, listed

# Up to this many regressions all run in every probe; beyond it, one for each error.
_FEW_TESTS = 12
_MOST_MISSES_PER_ERROR = 2


@dataclass
class Blame:
    """What the inquiries of one run have found so far."""

    causes: tuple[Cause, ...] = ()
    leads: list[Cause] = field(default_factory=list)
    unsteady: list[str] = field(default_factory=list)
    remedies: list[Remedy] = field(default_factory=list)
    notes: list[Remark] = field(default_factory=list)

    def add(self, cause: Cause) -> None:
        self.causes = merged((*self.causes, cause))

    def fullest(self, cause: Cause) -> Cause:
        return next((known for known in self.causes if known.identity == cause.identity), cause)

    def hints(self) -> dict[str, list[str]]:
        hints: dict[str, list[str]] = {}
        for cause in self.causes:
            hints.setdefault(cause.package, []).extend((cause.last_good, cause.first_bad))
        return hints


class Inquiry:
    def __init__(
        self,
        engine: Engine,
        red: Examination,
        blame: Blame,
        tell: Callable[[Move, Probe | None], None],
    ) -> None:
        assert red.control
        self._engine, self._red, self._blame, self._tell = engine, red, blame, tell
        self._span = Span(red.control.trial, red.trial)
        self._regressions = red.regressions
        self._open = dict(self._regressions)
        self._holds: list[Cause] = []
        self._lab: Laboratory | None = None
        # The bad end with the remedy applied, once that has been seen to work.
        self.repaired: Trial | None = None

    def conduct(self) -> None:
        misses: Counter[str] = Counter()
        while self._open:
            selection = self._selection()
            for test in filter(self._open.__contains__, selection):
                error = signature(self._open[test].error)
                if misses[error] < _MOST_MISSES_PER_ERROR:
                    misses[error] += not self._explain(test, selection)
                self._open.pop(test, None)
        self._lab = None
        self._try_remedy()

    def _note(self, message: str) -> None:
        self._blame.notes.append(Remark(self._red.choice.lane, message))

    def _selection(self) -> tuple[str, ...]:
        if len(self._open) <= _FEW_TESTS:
            return tuple(self._open)
        by_error = {
            signature(failure.error): test for test, failure in reversed(self._open.items())
        }
        return tuple(filter(set(by_error.values()).__contains__, self._open))

    def _labs(self, test: str, selection: tuple[str, ...]) -> Iterator[Laboratory]:
        """The fewer tests the quicker, but a failure may need the company of the whole suite."""
        ends_the_process = (Kind.CRASH, Kind.TIMEOUT)
        gentle = tuple(
            other
            for other in selection
            if other != SESSION and self._regressions[other].kind not in ends_the_process
        )
        few = () if test in (SESSION, COMMAND) else gentle if test in gentle else (test,)
        for tests in dict.fromkeys((few, ())):
            yield Laboratory(self._engine, self._span, test, tests, self._tell)

    def _explain(self, test: str, selection: tuple[str, ...]) -> bool:
        for lab in self._labs(test, selection):
            good, bad = lab.ends()
            if good and bad and good.passed and not bad.passed:
                break
        self._lab = lab

        def search() -> Findings:
            good, bad = lab.ends()
            if not (good and bad and good.passed) or bad.passed:
                return Findings()
            return find_culprits(lab, good, bad, self._blame.hints())

        def sides(findings: Findings) -> list[Probe]:
            return [side for c in findings.culprits for side in (c.boundary.good, c.boundary.bad)]

        findings = confirmed(lab.answers, search, sides)
        if findings is None or (lab.answers.has_wavered and not findings.culprits):
            self._blame.unsteady.append(test)
        if findings is None:
            self._note(f"{test} passes and fails under the same pins, so nothing is blamed for it")
            return False
        if not findings.culprits:
            self._note(f"no release was found that explains {test}{self._narrowed(lab)}")
            return False
        self._record(lab, findings)
        return True

    def _flipped(self, lab: Laboratory, found: Boundary) -> dict[str, Failure]:
        """The regressions that pass on one side of the boundary and fail on the other."""
        trials = [lab.answers.trial(side) for side in (found.good, found.bad)]
        selection = trials[0].cell.setup.selection, trials[1].cell.setup.selection
        outcomes = [trial.outcome for trial in trials]
        wanted = tuple(test for test in self._regressions if test != SESSION)
        if any(tests and not set(wanted) <= set(tests) for tests in selection):
            setup = replace(self._span.setup, selection=wanted, settings=lab.setup.settings)
            cells = [replace(trial.cell, setup=setup) for trial in trials]
            outcomes = self._engine.each(
                lambda cell: self._engine.cells.run(cell, resumable=True), cells
            )
        settings = self._span.setup.settings
        failures = verdict.judge([outcomes[1]], outcomes[0], settings).failures
        flipped = verdict.regressions(failures, outcomes[1], outcomes[0])
        flipped[lab.test] = lab.answers.failure(found.bad)
        return {test: flipped[test] for test in self._regressions if test in flipped}

    def _record(self, lab: Laboratory, findings: Findings) -> None:
        lane, asked = self._red.choice.lane, signature(self._regressions[lab.test].error)
        for culprit in findings.culprits:
            flipped = self._flipped(lab, culprit.boundary)
            cause = describing.outline(lab, culprit.boundary, tuple(flipped), lane)
            # A test that fails in yet another way at the bad end gets a search of its own.
            settled = [
                test
                for test, failure in flipped.items()
                if signature(self._regressions[test].error) in (asked, signature(failure.error))
            ]
            cause = replace(cause, tests=tuple(settled))
            self._blame.add(cause)
            for test in settled:
                self._open.pop(test, None)
            if not self._blame.fullest(cause).reproduce:
                self._blame.add(describing.describe(self._engine, lab, self._span, culprit, cause))
        for hold in findings.holds:
            cause = describing.outline(lab, hold, (), lane)
            self._holds.append(self._blame.fullest(cause))

    def _try_remedy(self) -> None:
        if not self._holds:
            return
        control = self._red.control
        assert control
        holds = [*self._holds, *self._red.known]
        for causes, bounds in remedy.candidates(self._engine, self._span, holds):
            try:
                trial = self._engine.attempt(
                    self._span.setup, remedy.request(self._span, bounds, causes)
                )
            except Uninstallable:
                continue
            judgement = settle(self._engine, trial, control)
            left = verdict.regressions(judgement.failures, trial.outcome, control.trial.outcome)
            if not left and not trial.outcome.doubts:
                self.repaired = replace(trial, outcome=judgement.outcome)
                self._blame.remedies.append(Remedy(self._red.choice.lane, tuple(bounds.values())))
                return
        self._note(f"{', '.join(bounds.values())} was tried, and does not restore the control")

    def _closest(self, lab: Laboratory) -> tuple[Probe, Probe, list[str]] | None:
        """The pass and the failure that differ least, and the packages that they differ in."""
        probes = list(lab.answers.history.values())
        pairs = [
            (
                good,
                bad,
                [
                    name
                    for name in bad.pins
                    if good.pins.get(name, bad.pins[name]) != bad.pins[name]
                ],
            )
            for good, bad in itertools.product(probes, probes)
            if good.passed and not bad.passed
        ]

        def distance(pair: tuple[Probe, Probe, list[str]]) -> tuple[int, int]:
            good, bad, names = pair
            between = (
                lab.releases(names[0], good.pins[names[0]], bad.pins[names[0]])
                if len(names) == 1
                else ()
            )
            return len(names), len(between)

        return min(pairs, key=distance, default=None)

    def _narrowed(self, lab: Laboratory) -> str:
        good, bad, names = self._closest(lab) or (None, None, [])
        if not (good and bad and names):
            return ""
        return "; it lies among " + listed([f"{n} {good.pins[n]} -> {bad.pins[n]}" for n in names])

    def cut_short(self, why: str) -> None:
        """Say how far the search got."""
        lab = self._lab
        closest = self._closest(lab) if lab and lab.test in self._open else None
        if lab and closest and len(closest[2]) == 1:
            good, bad, [name] = closest
            between = lab.releases(name, good.pins[name], bad.pins[name])[1:-1]
            found = Boundary(name, good, bad, tuple(between))
            self._blame.leads.append(
                describing.outline(lab, found, (lab.test,), self._red.choice.lane)
            )
        left = (
            f"with {counted(len(self._open), 'test')} unexplained"
            if self._open
            else "before bounds were tried"
        )
        self._note(f"{why} {left}{self._narrowed(lab) if lab and closest else ''}")
