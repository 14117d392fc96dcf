"""What a cell's tests establish, and each reason why that is less than green claims."""

from collections.abc import Iterator
from dataclasses import replace

from canary.evaluate.result import CellResult
from canary.lanes.lane import Choice
from canary.model.findings import Code, Finding
from canary.model.outcome import Failure, Outcome
from canary.model.report import Verdict
from canary.model.verdict import Judgement


def about_install(outcome: Outcome, choice: Choice | None) -> Finding:
    """Tell an install that fails for users from one that only this run asked for."""
    error = outcome.failures[0].error
    if outcome.only_for_tests:
        message = f"the test requirements cannot be installed: {error}"
        return Finding(Code.TESTS_UNINSTALLABLE, message)
    if outcome.is_dated:
        return Finding(Code.VERSION_NOT_TESTED, f"nothing fits as of that date: {error}")
    # No user is given a release of the matrix that cannot be installed.
    is_ours = choice and choice.varied and not choice.as_users
    package = next(iter(outcome.failures[0].packages), None)
    return Finding(Code.VERSION_NOT_TESTED if is_ours else Code.UNINSTALLABLE, error, package)


def about_caps(result: CellResult) -> CellResult:
    """Tell a subject that fails from a test package that cannot bear what users get."""
    outcome, failures = result.judgement.outcome, result.judgement.failures
    if not outcome.unmet:
        return result
    holders, subject = dict(outcome.unmet), result.choice.setup.subject.name
    caps = " and ".join(f"{n} {outcome.installed[n]} requires {cap}" for n, cap in outcome.unmet)

    def is_a_holders(failure: Failure) -> bool:
        # Beneath the subject, a plugin may only be passing on a dependency's error.
        suspects = failure.packages[:1] if subject in failure.packages else failure.packages
        return bool(outcome.refusal) or not holders.keys().isdisjoint(suspects)

    if failures and all(map(is_a_holders, failures)):
        message = f"the tests cannot run on what users get, as {caps}: {failures[0].error}"
        unproven = replace(result, judgement=Judgement(Verdict.UNPROVEN, outcome))
        return unproven.finding(Finding(Code.TESTS_NEED_OTHER_VERSION, message))
    message = f"the tests ran on what users get, although {caps}"
    return result.finding(Finding(Code.CAP_OVERRULED, message))


def _why_nothing_ran(outcome: Outcome) -> str:
    if outcome.refusal:
        return outcome.refusal
    if outcome.skips:
        return f"every test was skipped: {next(iter(outcome.skips.values()))}"
    return "no test was run" if outcome.collected else "no test was collected"


def _about_a_pass(result: CellResult) -> Iterator[Finding]:
    choice, outcome = result.choice, result.judgement.outcome
    setup, settings = choice.setup, choice.setup.settings
    tests = "the command" if settings.command else "the tests"
    # A known failure may well keep the tests from getting anywhere.
    if result.judgement.verdict is not Verdict.KNOWN:
        if (subject := setup.subject.name) not in outcome.reached:
            message = f"{tests} never imported or read {subject}"
            yield Finding(Code.SUBJECT_NOT_REACHED, message, subject)
        named = [choice.varied] if choice.varied else setup.upstreams if settings.upstream else ()
        for name in (name for name in named if name not in outcome.reached):
            code = Code.UPSTREAM_NOT_REACHED if settings.upstream else Code.NOT_IMPORTED
            yield Finding(code, f"{tests} never imported or read {name}", name)
    if result.control is None and settings.deprecations == "error" and outcome.deprecations:
        message = "there are deprecation warnings, and no control to show which are new"
        yield Finding(Code.NO_CONTROL, message)
    if setup.live and outcome.skips:
        for name in setup.missing_secrets:
            message = f"tests were skipped, and {name} is not set. Set it, or drop it from secrets."
            yield Finding(Code.MISSING_SECRET, message)


def with_findings(result: CellResult) -> CellResult:
    """Add the findings that follow from the verdict."""
    judgement = result.judgement
    found = [Finding(Code.OTHER_CODE_RAN, doubt) for doubt in judgement.outcome.doubts]
    if judgement.failures:
        found.append(Finding(Code.FAILED, judgement.verdict))
    elif judgement.verdict is Verdict.NOTHING_RAN:
        found.append(Finding(Code.NOTHING_RAN, _why_nothing_ran(judgement.outcome)))
    elif result.is_green:
        found += (Finding(Code.PASSED, judgement.verdict), *_about_a_pass(result))
    return result.finding(*found)
