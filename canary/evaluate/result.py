"""A cell together with its control and its verdict, and the report's entry for it."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from canary.cell import log
from canary.evaluate.controls import Control
from canary.lanes.lane import Choice
from canary.model import verdict
from canary.model.evidence import Trial
from canary.model.findings import Finding, Light
from canary.model.outcome import Failure, Outcome, Status
from canary.model.report import Cause, CellReport
from canary.model.setbacks import Setback, setbacks
from canary.model.verdict import Judgement

OUTPUT_SIZE = 16_000


@dataclass(frozen=True)
class CellResult:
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
    def is_red(self) -> bool:
        return self.judgement.verdict.light is Light.RED

    @property
    def regressions(self) -> dict[str, Failure]:
        if self.control is None:
            return {}
        failures, outcome = self.judgement.failures, self.judgement.outcome
        return verdict.regressions(failures, outcome, self.control.trial.outcome)

    @cached_property
    def setbacks(self) -> dict[str, Setback]:
        control = self.control_outcome
        return setbacks(self.judgement.failures, self.judgement.outcome, control) if control else {}

    @property
    def judged(self) -> Trial:
        """The trial, with the run of it that the verdict describes."""
        return replace(self.trial, outcome=self.judgement.outcome)

    @property
    def is_own_control(self) -> bool:
        return self.control is not None and self.control.trial.cell.key == self.trial.cell.key

    def finding(self, *findings: Finding) -> "CellResult":
        return replace(self, findings=(*self.findings, *findings))

    def noting(self, note: str) -> "CellResult":
        return replace(self, notes=(*self.notes, note))


def cell_report(result: CellResult) -> CellReport:
    choice, judgement, control = (
        result.choice,
        result.judgement,
        result.control_outcome,
    )
    outcome, setup = judgement.outcome, choice.setup
    skipped_files = [Status.SKIPPED for test in outcome.skips if test not in outcome.tests]
    shown = [choice.varied] if choice.varied else setup.upstreams
    return CellReport(
        lane=choice.lane.name,
        python=setup.python.version,
        verdict=judgement.verdict,
        findings=result.findings,
        phase=outcome.phase,
        cached=outcome.cached,
        subject=str(setup.subject),
        upstreams={name: outcome.installed[name] for name in shown if name in outcome.installed},
        declared={n: str(r.specifier) for n, r in setup.subject.dependencies(setup.python).items()},
        packages=dict(sorted(outcome.installed.items())),
        imported=outcome.imported,
        control=result.control.label if result.control else None,
        is_own_control=result.is_own_control,
        counts=dict(Counter(map(str, (*outcome.tests.values(), *skipped_files)))),
        failures=judgement.failures,
        flaky=judgement.flaky,
        xpassed=tuple(test for test, result in outcome.tests.items() if result is Status.XPASSED),
        deprecations=verdict.new_deprecations(outcome, control),
        blocked=outcome.blocked,
        notes=result.notes,
        seconds=outcome.seconds,
        log=str(Path(outcome.folder, "log.txt")),
        pins=str(Path(outcome.folder, "pins.txt")),
        output=None
        if result.is_green
        else log.ending(Path(outcome.folder, "log.txt"))[-OUTPUT_SIZE:],
    )
