"""Running a cell that failed again, to tell flaky from broken."""

from dataclasses import replace

from canary._util import verbose
from canary.cell.trials import Trials, may_be_a_clash
from canary.model import verdict
from canary.model.evidence import Trial
from canary.model.outcome import Outcome, Shift, Status
from canary.model.sameness import shape
from canary.model.verdict import Judgement


def settle(trials: Trials, trial: Trial, control: Outcome | None) -> Judgement:
    """Judge a trial, after as many retries as it is due."""
    setup, attempts = trial.cell.setup, [trial.outcome]
    judgement = verdict.judge(attempts, control, setup.settings)
    # What the control fails too has had its second chance there.
    is_old = (f.in_control and f.shift is not Shift.EARLIER for f in judgement.failures)
    is_due = not (setup.live or all(is_old))
    while is_due and judgement.failures and len(attempts) <= setup.settings.retries:
        verbose.say(f"{trial.outcome.folder}: failed, so it runs again")
        attempts.append(
            trials.again(trial, len(attempts), alone=may_be_a_clash(judgement.failures))
        )
        judgement = verdict.judge(attempts, control, setup.settings)
    errors = {failure.test: shape(failure.error) for failure in attempts[-1].failures}
    if any(errors.get(f.test, shape(f.error)) != shape(f.error) for f in judgement.failures):
        # The first error may have come from a neighbouring cell, and the last one ran without.
        alone = verdict.judge([attempts[-1], attempts[0]], control, setup.settings)
        if may_be_a_clash(judgement.failures) and alone.verdict is judgement.verdict:
            return replace(alone, flaky=(*judgement.flaky, *alone.flaky))
    return judgement


def steadied(trials: Trials, control: Trial) -> Trial:
    """Return a control without its stray failures, which would pass a new one off as old."""
    if control.outcome.cached:  # A test may have started to fail since, say with the date.
        control = replace(control, outcome=trials.again(control, -1))
    steady = settle(trials, control, None)
    outcome = steady.outcome
    recovered = {f.test: Status.PASSED for f in steady.flaky if f.test in outcome.tests}
    outcome = replace(outcome, tests={**outcome.tests, **recovered}, failures=steady.failures)
    return replace(control, outcome=outcome)
