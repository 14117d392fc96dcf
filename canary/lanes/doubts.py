"""What a cell's tests establish, and each reason why that is less than green claims."""

from collections.abc import Iterator
from dataclasses import replace

from canary.findings import Code, Finding
from canary.lanes.examination import Examination
from canary.outcome import Failure, Outcome
from canary.report import Verdict
from canary.verdict import Judgement


def about_caps(examination: Examination) -> Examination:
    """Tell a subject that fails from a test package that cannot bear what users get."""
    outcome, failures = examination.judgement.outcome, examination.judgement.failures
    if not outcome.unmet:
        return examination
    holders, subject = dict(outcome.unmet), examination.choice.setup.subject.name
    caps = " and ".join(f"{n} {outcome.installed[n]} requires {cap}" for n, cap in outcome.unmet)

    def is_a_holders(failure: Failure) -> bool:
        is_in_holder = not holders.keys().isdisjoint(failure.packages)
        return bool(outcome.refusal) or (is_in_holder and subject not in failure.packages)

    if failures and all(map(is_a_holders, failures)):
        message = f"the tests cannot run on what users get, as {caps}: {failures[0].error}"
        unproven = replace(examination, judgement=Judgement(Verdict.UNPROVEN, outcome))
        return unproven.finding(Finding(Code.TESTS_NEED_OTHER_VERSION, message))
    message = f"the tests ran on what users get, although {caps}"
    return examination.finding(Finding(Code.CAP_OVERRULED, message))


def _why_nothing_ran(outcome: Outcome) -> str:
    if outcome.refusal:
        return outcome.refusal
    if outcome.skips:
        return f"every test was skipped: {next(iter(outcome.skips.values()))}"
    return "no test was run" if outcome.collected else "no test was collected"


def _about_a_pass(examination: Examination) -> Iterator[Finding]:
    choice, outcome = examination.choice, examination.judgement.outcome
    setup, settings = choice.setup, choice.setup.settings
    tests = "the command" if settings.command else "the tests"
    # A known failure may well keep the tests from getting anywhere.
    if examination.judgement.verdict is not Verdict.KNOWN:
        if (subject := setup.subject.name) not in outcome.reached:
            message = f"{tests} never imported or read {subject}"
            yield Finding(Code.SUBJECT_NOT_REACHED, message, subject)
        named = [choice.varied] if choice.varied else setup.upstreams if settings.upstream else ()
        for name in (name for name in named if name not in outcome.reached):
            code = Code.UPSTREAM_NOT_REACHED if settings.upstream else Code.NOT_IMPORTED
            yield Finding(code, f"{tests} never imported or read {name}", name)
    if examination.control is None and settings.deprecations == "error" and outcome.deprecations:
        message = "there are deprecation warnings, and no control to show which are new"
        yield Finding(Code.NO_CONTROL, message)
    if setup.live and outcome.skips:
        for name in (name for name in settings.secrets if name not in setup.secrets):
            message = f"tests were skipped, and {name} is not set. Set it, or drop it from secrets."
            yield Finding(Code.MISSING_SECRET, message)


def with_findings(examination: Examination) -> Examination:
    """Add the findings that follow from the verdict."""
    judgement = examination.judgement
    found = [Finding(Code.OTHER_CODE_RAN, doubt) for doubt in judgement.outcome.doubts]
    if judgement.failures:
        found.append(Finding(Code.FAILED, judgement.verdict))
    elif judgement.verdict is Verdict.NOTHING_RAN:
        found.append(Finding(Code.NOTHING_RAN, _why_nothing_ran(judgement.outcome)))
    elif examination.is_green:
        found += (Finding(Code.PASSED, judgement.verdict), *_about_a_pass(examination))
    return examination.finding(*found)
