"""Taking one choice to its verdict: run it, compare it with its control, retry what fails."""

import contextlib
from dataclasses import replace

from canary.cell.cell import Setup
from canary.engine import Engine, Trial
from canary.errors import Obstacle, Trouble, Uninstallable
from canary.findings import Code, Finding, Light
from canary.lanes import doubts, era, holdback, known
from canary.lanes.baseline import Control, baseline, remember_green
from canary.lanes.examination import Examination, cell_report, settle
from canary.lanes.plan import Choice
from canary.lanes.ranged import FOLLOWING_FRESH, fresh_choice
from canary.once import Once
from canary.outcome import Status
from canary.report import CellReport, Verdict


def _follows_fresh(choice: Choice) -> bool:
    return (choice.lane in FOLLOWING_FRESH or choice.is_chosen) and not choice.good


def _steadied(engine: Engine, control: Control) -> Control:
    """The control without its stray failures, which would pass a new one off as old."""
    if control.trial.outcome.cached:  # A test may have started to fail since, say with the date.
        outcome = engine.cells.run(control.trial.cell, attempt=1)
        control = replace(control, trial=replace(control.trial, outcome=outcome))
    steady = settle(engine, control.trial, None)
    outcome = steady.outcome
    recovered = {f.test: Status.PASSED for f in steady.flaky if f.test in outcome.tests}
    outcome = replace(outcome, tests={**outcome.tests, **recovered}, failures=steady.failures)
    return replace(control, trial=replace(control.trial, outcome=outcome))


def _about_shared_failures(examination: Examination) -> Examination:
    control = examination.control
    if not control or not any(failure.in_control for failure in examination.judgement.failures):
        return examination
    if control.code_changed:
        return examination.noting(
            "the project's own code has changed since the last green run, and now fails with "
            "that run's pins"
        )
    if control.trial.cell.key == examination.trial.cell.key:
        return examination.noting(
            "the control has the very same pins; `canary blame --good DATE` looks further back"
        )
    return examination


class Examiner:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._baselines: Once[Control | None] = Once()
        self._examinations: Once[Examination] = Once()

    def run_controls(self, choice: Choice) -> None:
        """Start what `examine` will wait for, so that it runs beside the cell and not after it."""
        with contextlib.suppress(Obstacle):
            self._baseline(choice)
        with contextlib.suppress(Obstacle):
            if _follows_fresh(choice):
                # Remembered, so that the next run's two controls are mostly one cell.
                self._remember(self.examine(fresh_choice(choice.setup)))

    def examine(self, choice: Choice) -> Examination:
        return self._examinations.get(choice, lambda: self._examine(choice))

    def _examine(self, choice: Choice) -> Examination:
        trial = self._engine.attempt(choice.setup, choice.request, as_users=choice.as_users)
        notes: tuple[str, ...] = ()
        findings: tuple[Finding, ...] = ()
        try:
            control = self._control(choice, trial)
        except Trouble as error:
            control = None
            if trial.outcome.skips:
                message = f"tests were skipped, and the control could not be run: {error}"
                findings = (Finding(Code.NO_CONTROL, message),)
            else:
                notes = (f"the control could not be run: {error}",)
        if control and trial.outcome.failures:
            control = _steadied(self._engine, control)
        examination = Examination(
            choice, trial, control, settle(self._engine, trial, control), notes, findings
        )
        examination = doubts.about_caps(examination)
        if examination.judgement.failures and choice.lane in ("lowest", "matrix"):
            examination = era.reconsider(self._engine, examination, self._newest(choice.setup))
        if examination.judgement.failures and choice.lane != "live":
            examination = known.acknowledge(self._engine, examination)
        return _about_shared_failures(doubts.with_findings(examination))

    def _baseline(self, choice: Choice) -> Control | None:
        if choice.lane == "live":
            return None
        if choice.good:
            label, request = choice.good
            try:
                return Control(label, self._engine.attempt(choice.setup, request))
            except Uninstallable as error:
                raise Trouble(f"{label} cannot be installed: {error}") from None
        lane = "fresh" if choice.lane in FOLLOWING_FRESH else choice.lane
        return self._baselines.get(
            (lane, choice.setup), lambda: baseline(self._engine, lane, choice.setup)
        )

    def _control(self, choice: Choice, trial: Trial) -> Control | None:
        if not _follows_fresh(choice):
            return self._baseline(choice)
        try:
            fresh = self.examine(fresh_choice(choice.setup))
        except Uninstallable:
            return self._baseline(choice)
        if fresh.trial.cell.key == trial.cell.key:
            return self._baseline(choice)
        control = Control("fresh", replace(fresh.trial, outcome=fresh.judgement.outcome))
        return control if fresh.is_green else self._baseline(choice) or control

    def _newest(self, setup: Setup) -> dict[str, str]:
        try:
            return self._engine.resolve(setup, fresh_choice(setup).request).versions
        except Uninstallable:
            return {}

    def report(self, choice: Choice) -> CellReport:
        examination = self.examine(choice)
        shortfalls = holdback.shortfalls(self._engine, choice, examination.trial)
        return self._remember(examination.finding(*shortfalls))

    def _remember(self, examination: Examination) -> CellReport:
        cell = cell_report(examination)
        is_clean = cell.status is Light.GREEN and cell.verdict is not Verdict.KNOWN
        # Moving the control past a new deprecation would stop it from being listed.
        if is_clean and not cell.deprecations:
            remember_green(self._engine, examination.choice, examination.trial)
        return cell
