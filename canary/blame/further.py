"""Finding a control for the failures that a cell's own control does no better on."""

import contextlib
from collections.abc import Iterator, Mapping

from packaging.version import Version

from canary._util.words import counted
from canary.blame import history
from canary.blame.found import Blame
from canary.blame.one_test import Tell
from canary.blame.pythons import PythonSearch
from canary.blame.regressions import Inquiry
from canary.cell.trials import Trials
from canary.evaluate.result import CellResult
from canary.model.attribution import is_between
from canary.model.evidence import Trial
from canary.model.ids import selection_for, with_enclosing
from canary.model.outcome import Failure, Kind
from canary.model.report import Remark
from canary.model.sameness import shape
from canary.model.setbacks import Setback, gains
from canary.model.stops import Stop
from canary.project.project import Project


class FurtherSearch:
    """Looks among the run's other cells, then back in time, then on other Pythons."""

    def __init__(
        self, project: Project, trials: Trials, red: CellResult, blame: Blame, tell: Tell
    ) -> None:
        self._project, self._trials, self._blame, self._tell = project, trials, blame, tell
        self._red, self._bad = red, red.judged
        taken = {setback.failure.test for setback in red.setbacks.values()}
        failures = red.judgement.failures
        self._left = [f for f in failures if f.test not in taken and f.kind is not Kind.LOST]
        self._inquiry: Inquiry | None = None

    def conduct(self) -> None:
        choice, control = self._red.choice, self._red.control
        if choice.lane.is_live or not self._bad.outcome.was_installed:
            return
        if not choice.good:
            self._among_other_cells()
        if choice.varied:
            self._since_the_release_below(choice.varied)
        # No release and no Python gets a test past a key that is missing.
        self._left = [f for f in self._left if not Stop(f, self._bad.outcome).is_for_want_of_access]
        peers = self._trials.evidence.on_other_pythons(self._bad)
        # A package that only this Python gets may be at fault, and going back in time shows that.
        if any(self._bad.pins.keys() <= peer.pins.keys() for peer in peers):
            self._on_other_pythons()
        if not (choice.good or choice.lane.needs_lock or (control and control.code_changed)):
            self._back_in_time()
        if peers or not (control and control.code_changed):
            self._on_other_pythons()

    def _gains(self, other: Trial) -> dict[str, Setback]:
        return gains(self._left, self._bad.outcome, other.outcome, self._bad.cell.setup.settings)

    @contextlib.contextmanager
    def _inquiry_into(self, control: Trial, better: Mapping[str, Setback]) -> Iterator[Inquiry]:
        self._drop({setback.failure.test for setback in better.values()})
        self._inquiry = Inquiry(
            self._project, self._trials, self._red, self._blame, self._tell, (control, better)
        )
        yield self._inquiry
        self._inquiry = None

    def _drop(self, tests: set[str]) -> None:
        self._left = [failure for failure in self._left if failure.test not in tests]

    def _among_other_cells(self) -> None:
        """Take the cell with the most passes, so that its bounds mend as much as can be mended."""
        others = self._trials.evidence.nearest(self._bad) if self._left else []
        for other in sorted(others, key=lambda trial: -trial.outcome.passes):
            if self._left and (better := self._gains(other)):
                with self._inquiry_into(other, better) as inquiry:
                    inquiry.conduct()

    def _since_the_release_below(self, name: str) -> None:
        """Explain a step for the worse in the matrix, even of tests that failed before it."""
        own = Version(self._bad.pins[name])
        lower = [
            trial
            for trial in self._trials.evidence.nearest(self._bad)
            if Version(trial.pins.get(name, str(own))) < own
        ]
        if not (below := max(lower, key=lambda trial: Version(trial.pins[name]), default=None)):
            return
        if not any(is_between(cause, below.pins, self._bad.pins) for cause in self._blame.causes):
            failures, settings = self._red.judgement.failures, self._bad.cell.setup.settings
            if better := gains(failures, self._bad.outcome, below.outcome, settings):
                with self._inquiry_into(below, better) as inquiry:
                    inquiry.find_causes()

    def _untried(self, axis: str) -> list[Failure]:
        """Return the failures left that no other cell has searched for in this way."""
        python = self._bad.cell.setup.python.version
        keys = {(axis, python, f.test, shape(f.error)): f for f in self._left}
        new = [failure for key, failure in keys.items() if key not in self._blame.searched]
        self._blame.searched.update(keys)
        return new

    def _back_in_time(self) -> None:
        if not (wanted := self._untried("time")):
            return
        oldest, selection = None, selection_for(failure.test for failure in wanted)
        for date, trial in history.earlier(self._trials, self._bad, selection):
            if better := self._gains(trial):
                with self._inquiry_into(trial, better) as inquiry:
                    inquiry.conduct()
            if not (wanted := list(set(wanted).intersection(self._left))):
                return
            if {f.test for f in wanted} <= {f.test for f in trial.outcome.failures}:
                oldest = date
        if oldest:
            tests = counted(len(wanted), "test")
            message = f"{tests} did no better with older dependencies, back to those of {oldest}"
            self._blame.notes.append(Remark(self._red.choice.lane.name, message))

    def _on_other_pythons(self) -> None:
        if wanted := self._untried("python"):
            for cause in PythonSearch(self._project, self._trials, self._red, wanted).causes():
                self._blame.add(cause)
                self._drop(with_enclosing(cause.tests))

    def cut_short(self, why: str) -> None:
        if self._inquiry:
            self._inquiry.cut_short(why)
        elif self._left:
            tests = counted(len(self._left), "test")
            message = f"{why} before a control was found for {tests}"
            self._blame.notes.append(Remark(self._red.choice.lane.name, message))
