"""From outcomes to a verdict. Nothing here reads or runs anything."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from canary.config.settings import Settings
from canary.model.ids import covering, enclosing, function_of
from canary.model.outcome import COMMAND, SESSION, Deprecation, Failure, Kind, Outcome, Status
from canary.model.report import Verdict
from canary.model.sameness import signature
from canary.model.stops import Stop, shift

PASSING = (Status.PASSED, Status.XPASSED)
RAN = (*PASSING, Status.FAILED)


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    # The attempt that the verdict describes.
    outcome: Outcome
    failures: tuple[Failure, ...] = ()
    flaky: tuple[Failure, ...] = ()


def _lost(outcome: Outcome, control: Outcome, may_skip: Sequence[str]) -> Iterator[Failure]:
    """The tests that ran under the control's pins and quietly did not here."""
    failures = {failure.test: failure for failure in outcome.failures}
    collected = set(outcome.collected)
    # A parameter's id may hold a version or a random value, so cases count per function.
    before = Counter(function_of(test) for test, status in control.tests.items() if status in RAN)
    now = Counter(function_of(test) for test, status in outcome.tests.items() if status in RAN)
    for test, status in control.tests.items():
        if status not in RAN or any(_matches(test, pattern) for pattern in may_skip):
            continue
        subtests = outcome.skipped_subtests.get(test, [])
        if len(subtests) > len(control.skipped_subtests.get(test, ())) and test not in failures:
            yield Failure(test, f"skipped a subtest: {subtests[-1]}", Kind.LOST, in_control=False)
            continue
        # Where the control has the mark too, or fails as well, an xfail loses nothing.
        if outcome.tests.get(test) is Status.XFAILED and status is not Status.PASSED:
            continue
        if test not in outcome.skips:
            is_renamed = now[function_of(test)] >= before[function_of(test)]
            if test in collected or is_renamed or covering(failures, test) is not None:
                continue
        reason = covering(outcome.skips, test)
        error = "not collected" if reason is None else f"skipped: {reason}"
        if outcome.refusal:
            error = outcome.refusal
        yield Failure(test, error.partition("\n")[0], Kind.LOST, in_control=False)


def _lost_cases(outcome: Outcome, control: Outcome, may_skip: Sequence[str]) -> Iterator[Failure]:
    """The first such test among a command's. One that failed may have stopped early."""
    if outcome.tests.get(COMMAND) is Status.PASSED:
        now, before = (
            replace(run, tests=run.cases, collected=tuple(run.cases)) for run in (outcome, control)
        )
        if lost := next(_lost(now, before, may_skip), None):
            yield replace(lost, test=COMMAND, error=f"{lost.test}: {lost.error}")


def _newly_borrowed(outcome: Outcome, control: Outcome) -> Iterator[Failure]:
    """An import is not for the tests' sake if the same tests did without it in the control."""
    new = [pair for pair in outcome.borrowed if pair not in control.borrowed]
    if new and control.passed and _count_ran(control) >= _count_ran(outcome):
        package, module = new[0]
        error = f"{package} now imports {module}, which only the tests' requirements bring"
        yield Failure(SESSION, error, packages=(package,), in_control=False)


def _count_ran(outcome: Outcome) -> int:
    return sum(status in RAN for status in (outcome.cases or outcome.tests).values())


def _matches(test: str, pattern: str) -> bool:
    return fnmatchcase(test, pattern) or pattern.rstrip("/") in enclosing(test)


def new_deprecations(outcome: Outcome, control: Outcome | None) -> tuple[Deprecation, ...]:
    if control is None:
        return ()
    known = {(d.category, signature(d.message), d.where) for d in control.deprecations}
    return tuple(
        d for d in outcome.deprecations if (d.category, signature(d.message), d.where) not in known
    )


def _sound_functions(outcome: Outcome) -> set[str]:
    """The test functions that ran, and none of whose cases failed."""
    passed = {function_of(test) for test, status in outcome.tests.items() if status in PASSING}
    return passed - {function_of(failure.test) for failure in outcome.failures}


def failures_of(outcome: Outcome, control: Outcome | None, settings: Settings) -> list[Failure]:
    """What counts against an outcome, each marked with whether the control shares it."""
    if control is None:
        return list(outcome.failures)
    theirs = {failure.test: failure for failure in control.failures}

    sound = _sound_functions(control) if outcome.failures else set()

    def in_control(test: str) -> bool | None:
        if test in control.tests:
            status = control.tests[test]
            return status is Status.FAILED if status in RAN else None
        if test in theirs:
            return True
        if test in outcome.tests and function_of(test) in sound:
            return False  # A parameter's id is new.
        # A file or the session had no failure there; a test that did not run there tells nothing.
        is_unreached = covering(theirs, test) is not None
        return None if test in outcome.tests or is_unreached else False

    def marked(failure: Failure) -> Failure:
        before = theirs.get(failure.test)
        if before and (moved := shift(Stop(failure, outcome), Stop(before, control))):
            failure = replace(failure, shift=moved, control_error=before.error)
        return replace(failure, in_control=in_control(failure.test))

    failures = list(map(marked, outcome.failures))
    failures += _lost(outcome, control, settings.may_skip)
    failures += _lost_cases(outcome, control, settings.may_skip)
    failures += _newly_borrowed(outcome, control)
    if settings.deprecations == "error":
        failures += [
            Failure(
                d.test or SESSION,
                f"{d.category}: {d.message}",
                Kind.DEPRECATION,
                d.where,
                (d.caused_by,) if d.caused_by else (),
                False,
            )
            for d in new_deprecations(outcome, control)
        ]
    return failures


def judge(attempts: Sequence[Outcome], control: Outcome | None, settings: Settings) -> Judgement:
    """The verdict on a cell, from runs of the same tests in the same order."""
    first, last = attempts[0], attempts[-1]
    if not first.was_installed:
        return Judgement(Verdict.UNINSTALLABLE, first)
    if first.doubts:
        return Judgement(Verdict.UNPROVEN, first)
    failures = failures_of(first, control, settings)
    if not failures and first.flaky:
        return Judgement(Verdict.FLAKY, first, flaky=first.flaky)
    if not failures:
        return Judgement(Verdict.PASSED if first.ran_tests else Verdict.NOTHING_RAN, first)

    def recovered(failure: Failure, attempt: Outcome) -> bool:
        """A test that was merely skipped the second time has not passed."""
        if failure.test in first.collected or failure.kind is Kind.LOST:
            return attempt.tests.get(failure.test) in PASSING
        return covering(attempt.skips, failure.test) is None

    again = {failure.test for failure in failures_of(last, control, settings)}
    flaky = [f for f in failures if last.ran_tests and f.test not in again and recovered(f, last)]
    if last.passed and not again and len(flaky) == len(failures):
        return Judgement(Verdict.FLAKY, last, flaky=tuple(flaky))
    # Where each attempt failed in its own way, nothing shows that the cell can pass.
    flaky = flaky if len(flaky) < len(failures) else []
    unsteady = set(flaky)
    failures = [failure for failure in failures if failure not in unsteady]
    kinds = {failure.kind for failure in failures}
    verdict = Verdict.CRASHED if Kind.CRASH in kinds else Verdict.FAILED
    verdict = Verdict.TIMED_OUT if Kind.TIMEOUT in kinds else verdict
    return Judgement(verdict, first, tuple(failures), tuple(flaky))


def regressions(
    failures: Sequence[Failure], outcome: Outcome, control: Outcome
) -> dict[str, Failure]:
    """The tests that pass in the control and fail here, each with its own failure or its file's."""
    new = {failure.test: failure for failure in reversed(failures) if failure.in_control is False}
    found = {}
    for test, status in control.tests.items():
        failure = new.get(test) if test in outcome.tests else covering(new, test)
        if failure and status in PASSING:
            found[test] = failure
    # A case that the control does not know is followed by its function, as its id may be random.
    for test in new:
        if test in outcome.tests and test not in control.tests:
            found[function_of(test)] = new[test]
    if SESSION in new and new[SESSION] not in found.values() and outcome.tests:
        found[SESSION] = new[SESSION]
    return found
