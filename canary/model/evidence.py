"""What a run has seen so far: each test's result under each set of pins and Python."""

from dataclasses import dataclass
from functools import cached_property

from canary.model.cell import Cell
from canary.model.outcome import Outcome
from canary.model.pins import Request


@dataclass(frozen=True)
class Trial:
    """A request, the cell that it led to, and that cell's outcome."""

    request: Request
    # It has no packages if the request could not be resolved.
    cell: Cell
    outcome: Outcome
    # By package, the builds that failed on the way and gave way to releases with a wheel.
    unbuilt: tuple[tuple[str, str], ...] = ()

    @cached_property
    def pins(self) -> dict[str, str]:
        """The version of each package but the subject."""
        subject = self.cell.setup.subject.name
        return {p.name: p.label for p in self.cell.resolution.packages if p.name != subject}


class Evidence:
    """Every lane, control and search adds to it, and asks it before running a cell."""

    def __init__(self) -> None:
        self._trials: list[Trial] = []

    def add(self, trial: Trial) -> None:
        self._trials.append(trial)

    def answer(self, cell: Cell) -> Trial | None:
        """Find a trial under the cell's own pins that ran at least its tests."""
        wanted = set(cell.setup.selection)
        for trial in self._trials:
            ran = trial.cell.setup.selection
            if trial.cell.key[:2] == cell.key[:2] and (not ran or (wanted and wanted <= set(ran))):
                return trial
        return None
