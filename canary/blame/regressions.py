"""Explaining why the tests of one red cell did better in one control."""

import functools
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace

from canary._util import threads
from canary._util.words import counted
from canary.blame import describe, leads, remedy
from canary.blame.found import Account, Blame, Proof
from canary.blame.one_test import OneTest, Tell
from canary.cell.trials import Trials
from canary.evaluate.result import CellResult
from canary.evaluate.retries import settle
from canary.model import verdict
from canary.model.attribution import is_between
from canary.model.evidence import Trial
from canary.model.ids import is_selectable, selection_for
from canary.model.outcome import SESSION, Failure, Kind, Outcome, Phase
from canary.model.report import Cause, Remark, Remedy
from canary.model.sameness import shape, signature
from canary.model.setbacks import Setback, setbacks
from canary.project.project import Project
from canary.search.boundary import Boundary, Probe
from canary.search.confirming import confirmed
from canary.search.culprits import Findings, find_culprits
from canary.search.span import Span

# Up to this many setbacks all run in every probe; beyond it, one for each error.
_FEW_TESTS = 12
_MOST_MISSES_PER_ERROR = 2


class Inquiry:
    """By default, into the setbacks since the cell's own control."""

    def __init__(
        self,
        project: Project,
        trials: Trials,
        red: CellResult,
        blame: Blame,
        tell: Tell,
        better: tuple[Trial, Mapping[str, Setback]] | None = None,
    ) -> None:
        if better is None:
            assert red.control
            better = red.control.trial, red.setbacks
        self._project, self._trials, self._blame, self._tell = project, trials, blame, tell
        self._red, self._lane = red, red.choice.lane.name
        self._span = Span(better[0], red.judged)
        self._setbacks = better[1]
        # Those that only changed their error come last, as they matter least.
        self._open = sorted(self._setbacks, key=lambda test: self._setbacks[test].is_only_changed)
        self._holds: dict[tuple[str, str, str], Cause] = {}
        self._lab: OneTest | None = None
        # The bad end with the remedy applied, once that has been seen to work.
        self.repaired: Trial | None = None

    def conduct(self) -> None:
        self.find_causes()
        self._try_remedy()

    def find_causes(self) -> None:
        self._take_over_accounts()
        misses: Counter[str] = Counter()
        while self._open:
            selection = self._selection()
            for test in (test for test in selection if test in self._open):
                if misses[error := self._error(test)] < _MOST_MISSES_PER_ERROR:
                    misses[error] += not self._explain(test, selection)
                self._close({test})
        self._lab = None

    def _close(self, tests: set[str]) -> None:
        self._open = [test for test in self._open if test not in tests]

    def _error(self, test: str) -> str:
        return signature(self._setbacks[test].failure.error)

    def _note(self, message: str) -> None:
        self._blame.notes.append(Remark(self._lane, message))

    def _take_over_accounts(self) -> None:
        """Close the failures that another cell had too, from releases that this one shares."""
        good, bad = self._span.good.pins, self._span.bad.pins
        accounts = {
            test: account
            for test in self._open
            if (account := self._blame.accounts.get((test, self._error(test))))
            if all(is_between(cause, good, bad) for cause in account.causes)
        }
        for cause in {c.identity: c for a in accounts.values() for c in a.causes}.values():
            self._blame.add(replace(cause, tests=(), lanes=(self._lane,)))
        self._holds.update((c.identity, c) for a in accounts.values() for c in a.holds)
        self._close(set(accounts))

    def _selection(self) -> tuple[str, ...]:
        if len(self._open) <= _FEW_TESTS:
            return tuple(self._open)
        by_error = {self._error(test): test for test in reversed(self._open)}
        return tuple(filter(set(by_error.values()).__contains__, self._open))

    def _labs(self, test: str, selection: tuple[str, ...]) -> Iterator[OneTest]:
        """The fewer tests the quicker, but a failure may need the company of the whole suite."""
        gentle = tuple(
            other
            for other in filter(is_selectable, selection)
            if self._setbacks[other].failure.kind not in (Kind.CRASH, Kind.TIMEOUT)
        )
        few = gentle if test in gentle else (test,) if is_selectable(test) else ()
        for tests in dict.fromkeys((few, ())):
            standing = self._setbacks[test].failure
            yield OneTest(self._trials, self._span, test, standing, tests, self._tell)

    def _explain(self, test: str, selection: tuple[str, ...]) -> bool:
        for lab in self._labs(test, selection):
            self._lab = lab
            if lab.ends():
                break

        def search() -> Findings:
            ends = lab.ends()
            return find_culprits(lab, *ends, self._blame.hints()) if ends else Findings()

        def sides(findings: Findings) -> list[Probe]:
            return [side for c in findings.culprits for side in (c.boundary.good, c.boundary.bad)]

        findings = confirmed(lab, search, sides)
        if findings and findings.culprits:
            self._record(lab, findings)
            return True
        if self._setbacks[test].is_only_changed:
            return False  # Its error may well be another in every run.
        if findings is None or lab.has_wavered:
            self._blame.unsteady.append(test)
        if findings is None:
            self._note(f"{test} passes and fails under the same pins, so nothing is blamed for it")
        else:
            self._note(f"no release was found that explains {test}{leads.narrowed(lab)}")
        return False

    def _flipped(self, lab: OneTest, found: Boundary) -> dict[str, Failure]:
        """Find the tests that do worse past the boundary, in two runs of each side."""
        is_weak = self._setbacks[lab.test].is_only_changed
        alike = [t for t, setback in self._setbacks.items() if setback.is_only_changed == is_weak]
        if alike == [lab.test]:
            return {lab.test: lab.failure(found.bad)}
        selection = selection_for(test for test in alike if test != SESSION)

        def worse(good: Outcome, bad: Outcome) -> dict[str, Failure]:
            failures = verdict.judge([bad], good, lab.setup.settings).failures
            behind = setbacks(failures, bad, good).items()
            return {test: s.failure for test, s in behind if is_weak or not s.is_only_changed}

        runs = threads.each(functools.partial(lab.twice, selection), (found.good, found.bad))
        first, second = map(worse, *runs)
        # A test that the good side does not restore has another cause too, and needs a search.
        lagging = {} if is_weak else worse(self._span.good.outcome, runs[0][0])
        flipped = {test: first[test] for test in (first.keys() & second.keys()) - lagging.keys()}
        flipped[lab.test] = lab.failure(found.bad)
        return {test: flipped[test] for test in alike if test in flipped}

    def _outline(self, lab: OneTest, found: Boundary, tests: tuple[str, ...]) -> Cause:
        before = lab.measure.result(lab.trial(found.good).outcome)
        has_run = lab.failure(found.bad).test in lab.trial(found.bad).outcome.tests
        return replace(
            describe.outline(lab, found, tests, self._lane),
            phase=Phase.RUN if has_run else Phase.COLLECT,
            error_before=before.error if isinstance(before, Failure) else None,
            only_changed=self._setbacks[lab.test].is_only_changed,
        )

    def _record(self, lab: OneTest, findings: Findings) -> None:
        causes = []
        for culprit in findings.culprits:
            # It stands even if the time runs out while its other tests are looked for.
            self._blame.add(self._outline(lab, culprit.boundary, (lab.test,)))
            self._close({lab.test})
        for culprit in findings.culprits:
            # A test that fails in yet another way at the bad end gets a search of its own.
            settled = tuple(
                test
                for test, failure in self._flipped(lab, culprit.boundary).items()
                if self._error(test) == self._error(lab.test)
                or shape(self._setbacks[test].failure.error) == shape(failure.error)
            )
            causes.append(cause := self._outline(lab, culprit.boundary, settled))
            self._blame.add(cause)
            self._blame.proofs.setdefault(cause.identity, Proof(lab, culprit.boundary))
            self._close(set(settled))
            if not self._blame.fullest(cause).reproduce:
                lane = self._red.choice.lane
                self._blame.add(describe.describe(self._project, lab, lane, culprit, cause))
        # A bound cannot be advised for the sake of one error over another.
        bounded = () if self._setbacks[lab.test].is_only_changed else findings.holds
        holds = tuple(self._blame.fullest(self._outline(lab, hold, ())) for hold in bounded)
        self._holds.update((hold.identity, hold) for hold in holds)
        for test in set.intersection(*(set(cause.tests) for cause in causes)):
            self._blame.accounts[test, self._error(test)] = Account(tuple(causes), holds)

    def _restores(self, trial: Trial) -> bool:
        """Whether the tests do as well as in the control, and those that it left out as before."""
        control = self._span.good.outcome
        if self._span.good.cell.setup.selection:
            bad = self._span.bad.outcome
            passes = {t: status for t, status in bad.tests.items() if status in verdict.PASSING}
            control = replace(control, tests={**passes, **control.tests})
        judgement = settle(self._trials, trial, control)
        left = setbacks(judgement.failures, judgement.outcome, control).values()
        is_sound = trial.outcome.was_installed and not trial.outcome.doubts
        if is_sound and all(setback.is_only_changed for setback in left):
            self.repaired = replace(trial, outcome=judgement.outcome)
        return self.repaired is not None

    def _try_remedy(self) -> None:
        if not self._holds:
            return
        span = self._span
        # In a matrix, this cell's error may hide a break that an earlier cell has shown.
        others = (hold for account in self._blame.accounts.values() for hold in account.holds)
        passed = {c.identity: c for c in others if is_between(c, span.good.pins, span.bad.pins)}
        holds = [*(passed | self._holds).values(), *self._red.known]
        for causes, bounds in remedy.candidates(self._trials.catalog.releases, span, holds):
            trial = self._trials.attempt(span.setup, remedy.request(span, bounds, causes))
            # A package that is held back may need one that has since been dropped, and has moved.
            strays = {n: f"{n}<={v}" for n, v in span.dropped.items() if trial.pins.get(n, v) != v}
            if not self._restores(trial) and strays:
                bounds = {**bounds, **strays}
                self._restores(
                    self._trials.attempt(span.setup, remedy.request(span, bounds, causes))
                )
            if self.repaired:
                self._blame.remedies.append(Remedy(self._lane, tuple(bounds.values())))
                return
        self._note(f"{', '.join(bounds.values())} was tried, and does not restore the control")

    def cut_short(self, why: str) -> None:
        """Say how far the search got."""
        lab = self._lab if self._lab and self._lab.test in self._open else None
        if lab and (found := leads.lead(lab)):
            self._blame.leads.append(self._outline(lab, found, (lab.test,)))
        left = (
            f"with {counted(len(self._open), 'test')} unexplained"
            if self._open
            else "before bounds were tried"
        )
        self._note(f"{why} {left}{leads.narrowed(lab) if lab else ''}")
