"""Taking one choice to its verdict: run it, compare it with its control, retry what fails."""

import contextlib
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from canary import verdict
from canary.cell.cell import Setup
from canary.engine import Engine, Trial
from canary.errors import Obstacle, Trouble, Uninstallable
from canary.lanes import era, holdback
from canary.lanes.baseline import Control, baseline
from canary.lanes.locked import green_owner
from canary.lanes.plan import Choice
from canary.lanes.ranged import fresh_choice
from canary.once import Once
from canary.outcome import Outcome, Status
from canary.report import CellReport, Light, Verdict
from canary.verdict import Judgement
from canary.words import listed

_COMPARED_WITH_FRESH = ("latest", "lowest", "matrix")


@dataclass(frozen=True)
class Examination:
    choice: Choice
    trial: Trial
    control: Control | None
    judgement: Judgement
    notes: tuple[str, ...] = ()
    problems: tuple[str, ...] = ()

    @property
    def control_outcome(self) -> Outcome | None:
        return self.control.trial.outcome if self.control else None

    @property
    def is_green(self) -> bool:
        return self.judgement.verdict.light is Light.GREEN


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
            if choice.lane in _COMPARED_WITH_FRESH:
                self.examine(fresh_choice(choice.setup))

    def examine(self, choice: Choice) -> Examination:
        return self._examinations.get(choice, lambda: self._examine(choice))

    def _examine(self, choice: Choice) -> Examination:
        trial = self._engine.attempt(choice.setup, choice.request, as_users=choice.as_users)
        notes: tuple[str, ...] = ()
        problems: tuple[str, ...] = ()
        try:
            control = self._control(choice, trial)
        except Trouble as error:
            control = None
            if trial.outcome.skips:
                problems = (f"tests were skipped, and the control could not be run: {error}",)
            else:
                notes = (f"the control could not be run: {error}",)
        examination = Examination(
            choice, trial, control, self._settle(trial, control), notes, problems
        )
        if examination.judgement.failures and choice.lane in ("lowest", "matrix"):
            return self._in_its_time(examination)
        return examination

    def _baseline(self, choice: Choice) -> Control | None:
        if choice.lane == "live":
            return None
        lane = "fresh" if choice.lane in _COMPARED_WITH_FRESH else choice.lane
        return self._baselines.get(
            (lane, choice.setup), lambda: baseline(self._engine, lane, choice.setup)
        )

    def _control(self, choice: Choice, trial: Trial) -> Control | None:
        if choice.lane not in _COMPARED_WITH_FRESH:
            return self._baseline(choice)
        try:
            fresh = self.examine(fresh_choice(choice.setup))
        except Uninstallable:
            return self._baseline(choice)
        if fresh.trial.cell.key == trial.cell.key:
            return self._baseline(choice)
        control = Control("fresh", replace(fresh.trial, outcome=fresh.judgement.outcome))
        return control if fresh.is_green else self._baseline(choice) or control

    def _settle(self, trial: Trial, control: Control | None) -> Judgement:
        setup, compared = trial.cell.setup, control.trial.outcome if control else None
        attempts = [trial.outcome]
        judgement = verdict.judge(attempts, compared, setup.settings)
        again = replace(trial.cell, order=() if setup.settings.command else trial.outcome.collected)
        while judgement.failures and not setup.live and len(attempts) <= setup.settings.retries:
            attempts.append(self._engine.run(again, attempt=len(attempts)))
            judgement = verdict.judge(attempts, compared, setup.settings)
        return judgement

    def _in_its_time(self, today: Examination) -> Examination:
        """Find out whether an old upstream fails, or only its pairing with today's packages."""
        choice, trial = today.choice, today.trial
        old = era.old_upstreams(choice, trial, self._newest(choice.setup))
        if not old:
            return today
        names = listed([f"{package.name} {package.version}" for package in old])

        def noting(examination: Examination, note: str) -> Examination:
            return replace(examination, notes=(*today.notes, f"{names}: {note}"))

        try:
            request = era.request_of_its_time(self._engine, choice, trial, old)
            dated = self._engine.attempt(choice.setup, request)
        except Trouble:
            raise
        except Obstacle as error:
            return noting(today, f"could not be tried with dependencies of its own time: {error}")
        before, after = trial.cell.resolution.versions, dated.cell.resolution.versions
        moved = [f"{n} {v} for {before[n]}" for n, v in after.items() if before.get(n, v) != v]
        if dated.cell.key == trial.cell.key:
            return today
        judgement = verdict.judge([dated.outcome], today.control_outcome, choice.setup.settings)
        passes = [j.outcome.count(Status.PASSED) for j in (today.judgement, judgement)]
        if judgement.verdict is not Verdict.PASSED and passes[1] <= passes[0]:
            return noting(today, "fails with dependencies of its own time too")
        dated = replace(dated, unbuilt=(*trial.unbuilt, *dated.unbuilt))
        return noting(
            replace(today, trial=dated, judgement=self._settle(dated, today.control)),
            f"ran with dependencies of its own time ({listed(moved)}); with today's it fails: "
            f"{today.judgement.failures[0].error}",
        )

    def _newest(self, setup: Setup) -> dict[str, str]:
        try:
            return self._engine.resolve(setup, fresh_choice(setup).request).versions
        except Uninstallable:
            return {}

    def report(self, choice: Choice) -> CellReport:
        examination = self.examine(choice)
        shortfalls = list(holdback.shortfalls(self._engine, choice, examination.trial))
        cell = _cell_report(
            replace(
                examination,
                notes=(*examination.notes, *(text for asked, text in shortfalls if not asked)),
                problems=(*examination.problems, *(text for asked, text in shortfalls if asked)),
            )
        )
        # Moving the control past a new deprecation would stop it from being listed.
        is_milestone = cell.status is Light.GREEN and not cell.deprecations
        if (
            is_milestone
            and choice.lane in ("pinned", "fresh", "published")
            and not choice.setup.settings.as_of
        ):
            pins = dict(examination.trial.cell.resolution.pins)
            pins.pop(choice.setup.subject.name, None)
            self._engine.store.save_green(green_owner(choice.lane, choice.setup), pins)
        return cell


def _cell_report(examination: Examination) -> CellReport:
    choice, judgement, control = (
        examination.choice,
        examination.judgement,
        examination.control_outcome,
    )
    outcome, setup = judgement.outcome, choice.setup
    notes, problems = list(examination.notes), [*examination.problems, *outcome.doubts]
    if judgement.verdict is Verdict.NOTHING_RAN:
        problems.append(_why_nothing_ran(outcome))
    elif examination.is_green and setup.subject.name not in (i.package for i in outcome.imported):
        notes.append(f"no process was seen to import {setup.subject.name}")
    if control is None and setup.settings.deprecations == "error" and outcome.deprecations:
        problems.append("there are deprecation warnings, and no control to show which are new")
    status = judgement.verdict.light
    shown = [choice.varied] if choice.varied else setup.upstreams
    return CellReport(
        lane=choice.lane,
        python=setup.python.version,
        verdict=judgement.verdict,
        status=Light.INCONCLUSIVE if problems and status is Light.GREEN else status,
        cached=outcome.cached,
        subject=str(setup.subject),
        upstreams={name: outcome.installed[name] for name in shown if name in outcome.installed},
        packages=dict(sorted(outcome.installed.items())),
        imported=outcome.imported,
        control=examination.control.label if examination.control else None,
        counts=dict(Counter(map(str, outcome.tests.values()))),
        failures=judgement.failures,
        flaky=judgement.flaky,
        xpassed=tuple(test for test, result in outcome.tests.items() if result is Status.XPASSED),
        deprecations=verdict.new_deprecations(outcome, control),
        blocked=outcome.blocked,
        problems=tuple(problems),
        notes=tuple(notes),
        seconds=outcome.seconds,
        log=str(Path(outcome.folder, "log.txt")),
        pins=str(Path(outcome.folder, "pins.txt")),
    )


def _why_nothing_ran(outcome: Outcome) -> str:
    if outcome.refusal:
        return f"pytest did not start: {outcome.refusal}"
    if outcome.skips:
        return f"every test was skipped: {next(iter(outcome.skips.values()))}"
    if outcome.tests:
        return "every test is an expected failure"
    return "no test was run" if outcome.collected else "no test was collected"
