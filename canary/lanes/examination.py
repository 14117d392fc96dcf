"""A cell together with its control and its verdict, and the report's entry for it."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from canary import verdict
from canary.cell import log
from canary.engine import Engine, Trial
from canary.findings import Finding, Light
from canary.lanes.baseline import Control
from canary.lanes.plan import Choice
from canary.outcome import Failure, Outcome, Status
from canary.report import Cause, CellReport
from canary.verdict import Judgement

OUTPUT_SIZE = 16_000
_API_ERROR = re.compile(r"(Import|ModuleNotFound|Attribute|Name|Syntax|Type)Error|\w+Warning")


@dataclass(frozen=True)
class Examination:
    choice: Choice
    trial: Trial
    control: Control | None
    judgement: Judgement
    notes: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    # The acknowledged causes that were seen at work in it.
    known: tuple[Cause, ...] = ()

    @property
    def control_outcome(self) -> Outcome | None:
        return self.control.trial.outcome if self.control else None

    @property
    def is_green(self) -> bool:
        return self.judgement.verdict.light is Light.GREEN

    @property
    def regressions(self) -> dict[str, Failure]:
        if self.control is None:
            return {}
        failures, outcome = self.judgement.failures, self.judgement.outcome
        return verdict.regressions(failures, outcome, self.control.trial.outcome)

    def finding(self, *findings: Finding) -> "Examination":
        return replace(self, findings=(*self.findings, *findings))

    def noting(self, note: str) -> "Examination":
        return replace(self, notes=(*self.notes, note))


def settle(engine: Engine, trial: Trial, control: Control | None) -> Judgement:
    """Judge a trial, and if it fails run it again, to tell flaky from broken."""
    setup, compared = trial.cell.setup, control.trial.outcome if control else None
    attempts = [trial.outcome]
    judgement = verdict.judge(attempts, compared, setup.settings)
    again = replace(trial.cell, order=() if setup.settings.command else trial.outcome.collected)
    # What the control fails too has had its second chance there.
    retries = (
        0 if setup.live or all(f.in_control for f in judgement.failures) else setup.settings.retries
    )
    while judgement.failures and len(attempts) <= retries:
        # Cells side by side may fight over a port or a file, but that makes no name go missing.
        alone = not all(_API_ERROR.match(failure.error) for failure in judgement.failures)
        attempts.append(engine.cells.run(again, attempt=len(attempts), alone=alone))
        judgement = verdict.judge(attempts, compared, setup.settings)
    return judgement


def cell_report(examination: Examination) -> CellReport:
    choice, judgement, control = (
        examination.choice,
        examination.judgement,
        examination.control_outcome,
    )
    outcome, setup = judgement.outcome, choice.setup
    skipped_files = [Status.SKIPPED for test in outcome.skips if test not in outcome.tests]
    shown = [choice.varied] if choice.varied else setup.upstreams
    return CellReport(
        lane=choice.lane,
        python=setup.python.version,
        verdict=judgement.verdict,
        findings=examination.findings,
        cached=outcome.cached,
        subject=str(setup.subject),
        upstreams={name: outcome.installed[name] for name in shown if name in outcome.installed},
        declared={n: str(r.specifier) for n, r in setup.subject.dependencies(setup.python).items()},
        packages=dict(sorted(outcome.installed.items())),
        imported=outcome.imported,
        control=examination.control.label if examination.control else None,
        counts=dict(Counter(map(str, (*outcome.tests.values(), *skipped_files)))),
        failures=judgement.failures,
        flaky=judgement.flaky,
        xpassed=tuple(test for test, result in outcome.tests.items() if result is Status.XPASSED),
        deprecations=verdict.new_deprecations(outcome, control),
        blocked=outcome.blocked,
        notes=examination.notes,
        seconds=outcome.seconds,
        log=str(Path(outcome.folder, "log.txt")),
        pins=str(Path(outcome.folder, "pins.txt")),
        output=None
        if examination.is_green
        else log.ending(Path(outcome.folder, "log.txt"))[-OUTPUT_SIZE:],
    )
