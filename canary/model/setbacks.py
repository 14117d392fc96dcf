"""The tests that did better in a control, and reading other outcomes by that measure."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from canary.config.settings import Settings
from canary.model import verdict
from canary.model.ids import covering, function_of, with_enclosing
from canary.model.outcome import SESSION, Failure, Outcome, Shift, Status
from canary.model.sameness import shape
from canary.model.stops import Stop, shift


@dataclass(frozen=True)
class Setback:
    # The test's own, or its file's.
    failure: Failure
    # The control fails too, and nothing shows that it got further: the error is just another.
    is_only_changed: bool = False


def setbacks(failures: Sequence[Failure], outcome: Outcome, control: Outcome) -> dict[str, Setback]:
    """Find the tests that pass in the control, get further there, or fail with another error."""
    found = {t: Setback(f) for t, f in verdict.regressions(failures, outcome, control).items()}
    own = {failure.test: failure for failure in reversed(failures)}
    reached = with_enclosing(outcome.tests)
    for before in control.failures:
        test = before.test
        failure = own.get(test) if test in reached else covering(own, test)
        moved = failure and shift(Stop(failure, outcome), Stop(before, control))
        if failure and moved in (Shift.EARLIER, Shift.OTHER):
            found.setdefault(test, Setback(failure, moved is Shift.OTHER))
    return found


def gains(
    failures: Iterable[Failure], outcome: Outcome, other: Outcome, settings: Settings
) -> dict[str, Setback]:
    """Find the tests behind `failures` that plainly did better in `other`."""
    wanted = {failure.test for failure in failures}
    marked = [f for f in verdict.failures_of(outcome, other, settings) if f.test in wanted]
    found = setbacks(marked, outcome, other)
    return {test: setback for test, setback in found.items() if not setback.is_only_changed}


@dataclass(frozen=True)
class Measure:
    """Reads an outcome as the answer to whether one test does as well as in the control."""

    test: str
    # The tests that it runs among. Empty for all.
    selection: Sequence[str]
    control: Outcome
    # The failure that is to be explained.
    standing: Failure
    settings: Settings

    @cached_property
    def _relevant(self) -> Outcome:
        """As much of the control as bears on the test."""
        chosen, function = set(self.selection or self.control.tests), function_of(self.test)
        tests = {
            case: status
            for case, status in self.control.tests.items()
            if function_of(case) == function and not chosen.isdisjoint((case, function))
        }
        return replace(self.control, tests=tests)

    def result(self, outcome: Outcome) -> Failure | bool | None:
        """Return the test's failure, or True if it passed, or None if the outcome does not tell."""
        if outcome.doubts or not outcome.was_installed:
            return None
        test, control = self.test, self._relevant
        failures = {f.test: f for f in verdict.failures_of(outcome, control, self.settings)[::-1]}
        if test == SESSION:
            return failures.get(test) or outcome.ran_tests or None
        if test in outcome.tests:
            return failures.get(test) or outcome.tests[test] in verdict.RAN or None
        if test in control.tests or test not in with_enclosing(outcome.tests):
            return covering(failures, test)
        if test in map(function_of, control.tests):  # Its cases have other ids in each run.
            cases = [t for t in outcome.tests if function_of(t) == test and t not in control.tests]
            failed = next((failures[case] for case in cases if case in failures), None)
            return failed or any(outcome.tests[case] is Status.PASSED for case in cases) or None
        return failures.get(test, True)  # A file that the control could not collect either.

    @cached_property
    def _before(self) -> Failure | None:
        return next((f for f in self.control.failures if f.test == self.test), None)

    def __call__(self, outcome: Outcome) -> Failure | bool | None:
        """As `result`, but a failure counts as a pass if the test got as far as in the control."""
        result = self.result(outcome)
        if not (isinstance(result, Failure) and self._before):
            return result
        moved = shift(Stop(result, outcome), Stop(self._before, self.control))
        is_standing = shape(result.error) == shape(self.standing.error)
        return result if moved is Shift.EARLIER or (moved is Shift.OTHER and is_standing) else True
