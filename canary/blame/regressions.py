"""Explaining the regressions of one red cell."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace

from canary._util import threads
from canary._util.words import counted, listed
from canary.blame import describe, remedy
from canary.blame.found import Blame, Proof
from canary.blame.one_test import OneTest
from canary.cell.trials import Trials
from canary.evaluate.result import CellResult
from canary.evaluate.retries import settle
from canary.model import verdict
from canary.model.evidence import Trial
from canary.model.outcome import COMMAND, SESSION, Failure, Kind, Outcome
from canary.model.report import Cause, Remark, Remedy
from canary.model.sameness import signature
from canary.project.project import Project
from canary.search.boundary import Boundary, Probe
from canary.search.confirming import confirmed
from canary.search.culprits import Findings, Move, find_culprits
from canary.search.span import Span

# Up to this many regressions all run in every probe; beyond it, one for each error.
_FEW_TESTS = 12
_MOST_MISSES_PER_ERROR = 2


class Inquiry:
    def __init__(
        self,
        project: Project,
        trials: Trials,
        red: CellResult,
        blame: Blame,
        tell: Callable[[Move, Probe | None], None],
    ) -> None:
        assert red.control
        self._project = project
        self._trials, self._red, self._blame, self._tell = trials, red, blame, tell
        self._span = Span(red.control.trial, red.trial)
        self._regressions = red.regressions
        self._open = dict(self._regressions)
        self._holds: list[Cause] = []
        self._lab: OneTest | None = None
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
        self._blame.notes.append(Remark(self._red.choice.lane.name, message))

    def _selection(self) -> tuple[str, ...]:
        if len(self._open) <= _FEW_TESTS:
            return tuple(self._open)
        by_error = {
            signature(failure.error): test for test, failure in reversed(self._open.items())
        }
        return tuple(filter(set(by_error.values()).__contains__, self._open))

    def _labs(self, test: str, selection: tuple[str, ...]) -> Iterator[OneTest]:
        """The fewer tests the quicker, but a failure may need the company of the whole suite."""
        ends_the_process = (Kind.CRASH, Kind.TIMEOUT)
        gentle = tuple(
            other
            for other in selection
            if other != SESSION and self._regressions[other].kind not in ends_the_process
        )
        few = () if test in (SESSION, COMMAND) else gentle if test in gentle else (test,)
        for tests in dict.fromkeys((few, ())):
            yield OneTest(self._trials, self._span, test, tests, self._tell)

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

        findings = confirmed(lab, search, sides)
        if findings is None or (lab.has_wavered and not findings.culprits):
            self._blame.unsteady.append(test)
        if findings is None:
            self._note(f"{test} passes and fails under the same pins, so nothing is blamed for it")
            return False
        if not findings.culprits:
            self._note(f"no release was found that explains {test}{self._narrowed(lab)}")
            return False
        self._record(lab, findings)
        return True

    def _flipped(self, lab: OneTest, found: Boundary) -> dict[str, Failure]:
        """The regressions that pass on one side of the boundary and fail on the other."""
        wanted = tuple(test for test in self._regressions if test != SESSION)
        setup = replace(lab.setup, selection=wanted)

        def outcome_at(side: Probe) -> Outcome:
            trial = lab.trial(side)
            cell = replace(trial.cell, setup=setup)
            seen = self._trials.evidence.answer(cell)
            return (seen or self._trials.run(trial.request, cell, resumable=True)).outcome

        outcomes = threads.each(outcome_at, (found.good, found.bad))
        settings = self._span.setup.settings
        failures = verdict.judge([outcomes[1]], outcomes[0], settings).failures
        flipped = verdict.regressions(failures, outcomes[1], outcomes[0])
        flipped[lab.test] = lab.failure(found.bad)
        return {test: flipped[test] for test in self._regressions if test in flipped}

    def _record(self, lab: OneTest, findings: Findings) -> None:
        lane, asked = self._red.choice.lane.name, signature(self._regressions[lab.test].error)
        for culprit in findings.culprits:
            flipped = self._flipped(lab, culprit.boundary)
            cause = describe.outline(lab, culprit.boundary, tuple(flipped), lane)
            # A test that fails in yet another way at the bad end gets a search of its own.
            settled = [
                test
                for test, failure in flipped.items()
                if signature(self._regressions[test].error) in (asked, signature(failure.error))
            ]
            cause = replace(cause, tests=tuple(settled))
            self._blame.add(cause)
            self._blame.proofs.setdefault(cause.identity, Proof(lab, culprit.boundary))
            for test in settled:
                self._open.pop(test, None)
            if not self._blame.fullest(cause).reproduce:
                self._blame.add(
                    describe.describe(self._project, lab, self._red.choice.lane, culprit, cause)
                )
        for hold in findings.holds:
            cause = describe.outline(lab, hold, (), lane)
            self._holds.append(self._blame.fullest(cause))

    def _try_remedy(self) -> None:
        if not self._holds:
            return
        control = self._red.control
        assert control
        holds = [*self._holds, *self._red.known]
        for causes, bounds in remedy.candidates(self._trials.catalog.releases, self._span, holds):
            trial = self._trials.attempt(
                self._span.setup, remedy.request(self._span, bounds, causes)
            )
            judgement = settle(self._trials, trial, control.trial.outcome)
            left = verdict.regressions(judgement.failures, trial.outcome, control.trial.outcome)
            if trial.outcome.was_installed and not left and not trial.outcome.doubts:
                self.repaired = replace(trial, outcome=judgement.outcome)
                self._blame.remedies.append(
                    Remedy(self._red.choice.lane.name, tuple(bounds.values()))
                )
                return
        self._note(f"{', '.join(bounds.values())} was tried, and does not restore the control")

    def _closest(self, lab: OneTest) -> tuple[Probe, Probe, list[str]] | None:
        """The pass and the failure that differ least, and the packages that they differ in."""
        probes = list(lab.history.values())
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

    def _narrowed(self, lab: OneTest) -> str:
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
                describe.outline(lab, found, (lab.test,), self._red.choice.lane.name)
            )
        left = (
            f"with {counted(len(self._open), 'test')} unexplained"
            if self._open
            else "before bounds were tried"
        )
        self._note(f"{why} {left}{self._narrowed(lab) if lab and closest else ''}")
