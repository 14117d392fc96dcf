"""Taking one choice to its verdict: run it, compare it with its control, retry what fails."""

import contextlib
from dataclasses import replace

from canary._util import verbose
from canary._util.errors import Obstacle, Trouble, Uninstallable
from canary._util.threads import Once
from canary.cell.trials import Trials
from canary.evaluate import doubts, holdback, known, old_releases
from canary.evaluate.controls import Control, Controls
from canary.evaluate.result import CellResult, cell_report
from canary.evaluate.retries import settle, steadied
from canary.lanes import fresh
from canary.lanes.fresh import fresh_choice
from canary.lanes.lane import Basis, Choice
from canary.model.cell import Setup
from canary.model.evidence import Trial
from canary.model.findings import Code, Finding, Light
from canary.model.report import CellReport, Verdict
from canary.model.verdict import Judgement
from canary.project.project import Project


def _follows_fresh(choice: Choice) -> bool:
    return (Basis.FRESH in choice.lane.controls or choice.is_chosen) and not choice.good


def _about_shared_failures(result: CellResult) -> CellResult:
    control = result.control
    if not control or not any(failure.in_control for failure in result.judgement.failures):
        return result
    if control.code_changed:
        return result.noting(
            "the project's own code has changed since the last green run, and now fails with "
            "that run's pins"
        )
    if result.is_own_control and result.choice.setup.settings.no_blame:
        return result.noting(
            "the control has the very same pins; `canary blame` looks further back"
        )
    return result


class Judge:
    def __init__(self, project: Project, trials: Trials) -> None:
        self._trials = trials
        self._controls = Controls(project, trials)
        self._results: Once[CellResult] = Once()

    def run_controls(self, choice: Choice) -> None:
        """Start what `result_of` will wait for, so that it runs beside the cell."""
        with contextlib.suppress(Obstacle):
            self._baseline(choice)
        with contextlib.suppress(Obstacle):
            if (
                _follows_fresh(choice)
                and (today := self.result_of(fresh_choice(choice.setup))).is_green
            ):
                self._remember(today)  # The next run's controls are then mostly one cell.

    def result_of(self, choice: Choice) -> CellResult:
        return self._results.get(choice, lambda: self._judge(choice))

    def _judge(self, choice: Choice) -> CellResult:
        trial = self._trials.attempt(choice.setup, choice.request, as_users=choice.as_users)
        if not trial.outcome.was_installed:
            judgement = Judgement(Verdict.UNINSTALLABLE, trial.outcome)
            return CellResult(choice, trial, None, judgement)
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
            control = replace(control, trial=steadied(self._trials, control.trial))
        verbose.say(f"{choice.label}: the control is {control.label if control else 'missing'}")
        judgement = settle(self._trials, trial, control.trial.outcome if control else None)
        result = CellResult(choice, trial, control, judgement, notes, findings)
        result = doubts.about_caps(result)
        if result.judgement.failures and choice.lane.tries_own_time:
            result = old_releases.reconsider(self._trials, result, self._newest(choice.setup))
        if result.judgement.failures and not choice.lane.is_live:
            result = known.acknowledge(self._trials, result)
        return _about_shared_failures(doubts.with_findings(result))

    def _baseline(self, choice: Choice) -> Control | None:
        if choice.good:
            label, request = choice.good
            trial = self._trials.attempt(choice.setup, request)
            if not trial.outcome.was_installed:
                raise Trouble(f"{label} cannot be installed: {trial.outcome.failures[0].error}")
            return Control(label, trial)
        lane = fresh.LANE if Basis.FRESH in choice.lane.controls else choice.lane
        return self._controls.of(lane, choice.setup)

    def _control(self, choice: Choice, trial: Trial) -> Control | None:
        if not _follows_fresh(choice):
            return self._baseline(choice)
        today = self.result_of(fresh_choice(choice.setup))
        if not today.trial.outcome.was_installed or today.trial.cell.key == trial.cell.key:
            return self._baseline(choice)
        control = Control("fresh", today.judged)
        return control if today.is_green else self._baseline(choice) or control

    def _newest(self, setup: Setup) -> dict[str, str]:
        try:
            return self._trials.catalog.resolve(setup, fresh_choice(setup).request).versions
        except Uninstallable:
            return {}

    def report(self, choice: Choice) -> CellReport:
        result = self.result_of(choice)
        shortfalls = holdback.shortfalls(self._trials.catalog, choice, result.trial)
        return self._remember(result.finding(*shortfalls))

    def _remember(self, result: CellResult) -> CellReport:
        cell = cell_report(result)
        is_clean = cell.status is Light.GREEN and cell.verdict is not Verdict.KNOWN
        # Moving the control past a new deprecation would stop it from being listed.
        if is_clean and not cell.deprecations:
            self._controls.remember_green(result.choice, result.trial)
        return cell
