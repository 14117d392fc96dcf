"""From outcomes to a verdict. Nothing here reads or runs anything."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import TypeVar

from canary.config.settings import Settings
from canary.model.ids import enclosing, function_of
from canary.model.outcome import COMMAND, SESSION, Deprecation, Failure, Kind, Outcome, Status
from canary.model.report import Verdict
from canary.model.sameness import signature

T = TypeVar("T")
_RAN = (Status.PASSED, Status.FAILED, Status.XPASSED)


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    # The attempt that the verdict describes.
    outcome: Outcome
    failures: tuple[Failure, ...] = ()
    flaky: tuple[Failure, ...] = ()


def _covering(entries: Mapping[str, T], test: str) -> T | None:
    return next((entries[name] for name in enclosing(test) if name in entries), None)


def _lost(outcome: Outcome, control: Outcome, may_skip: Sequence[str]) -> Iterator[Failure]:
    """The tests that ran under the control's pins and quietly did not here."""
    failures = {failure.test: failure for failure in outcome.failures}
    collected = set(outcome.collected)
    # A parameter's id may hold a version or a random value, so cases count per function.
    before = Counter(function_of(test) for test, status in control.tests.items() if status in _RAN)
    now = Counter(function_of(test) for test, status in outcome.tests.items() if status in _RAN)
    for test, status in control.tests.items():
        if status not in _RAN or any(_matches(test, pattern) for pattern in may_skip):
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
            if test in collected or is_renamed or _covering(failures, test) is not None:
                continue
        reason = _covering(outcome.skips, test)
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
    return sum(status in _RAN for status in (outcome.cases or outcome.tests).values())


def _matches(test: str, pattern: str) -> bool:
    return fnmatchcase(test, pattern) or pattern.rstrip("/") in enclosing(test)


def new_deprecations(outcome: Outcome, control: Outcome | None) -> tuple[Deprecation, ...]:
    if control is None:
        return ()
    known = {(d.category, signature(d.message), d.where) for d in control.deprecations}
    return tuple(
        d for d in outcome.deprecations if (d.category, signature(d.message), d.where) not in known
    )


def failures_of(outcome: Outcome, control: Outcome | None, settings: Settings) -> list[Failure]:
    """What counts against an outcome, each marked with whether the control shares it."""
    if control is None:
        return list(outcome.failures)
    theirs = {failure.test: failure for failure in control.failures}

    def in_control(test: str) -> bool | None:
        if test in control.tests:
            status = control.tests[test]
            return status is Status.FAILED if status in _RAN else None
        if test in theirs:
            return True
        # A file or the session had no failure there; a test that did not run there tells nothing.
        is_unreached = _covering(theirs, test) is not None
        return None if test in outcome.tests or is_unreached else False

    failures = [replace(f, in_control=in_control(f.test)) for f in outcome.failures]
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
                (),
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
            return attempt.tests.get(failure.test) in (Status.PASSED, Status.XPASSED)
        return _covering(attempt.skips, failure.test) is None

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
        failure = new.get(test) if test in outcome.tests else _covering(new, test)
        if failure and status in (Status.PASSED, Status.XPASSED):
            found[test] = failure
    if SESSION in new and new[SESSION] not in found.values() and outcome.tests:
        found[SESSION] = new[SESSION]
    return found


def restricted(control: Outcome, test: str, selection: Sequence[str]) -> Outcome:
    """As much of the control as bears on one test that runs among `selection`."""
    cases = (case for case in selection or control.tests if function_of(case) == function_of(test))
    return replace(control, tests={case: control.tests[case] for case in cases})


def result_of(
    test: str, outcome: Outcome, control: Outcome, settings: Settings
) -> Failure | bool | None:
    """One test's failure, or True if it passed, or None if the outcome does not tell."""
    if outcome.doubts or not outcome.was_installed:
        return None
    failures = {f.test: f for f in reversed(failures_of(outcome, control, settings))}
    if test == SESSION:
        return failures.get(test) or outcome.ran_tests or None
    if test in outcome.tests:
        return failures.get(test) or outcome.tests[test] in _RAN or None
    return _covering(failures, test)
