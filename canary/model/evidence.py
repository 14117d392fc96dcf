"""What a run has seen so far: each test's result under each set of pins and Python."""

from dataclasses import dataclass
from functools import cached_property

from packaging.version import Version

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

    def _whole(self) -> list[Trial]:
        """Each trial once, if it ran the whole suite without keys and can be believed."""
        return [
            trial
            for trial in {trial.cell.key: trial for trial in self._trials}.values()
            if not (trial.cell.setup.selection or trial.cell.setup.live or trial.outcome.doubts)
            if trial.outcome.was_installed
        ]

    def nearest(self, trial: Trial) -> list[Trial]:
        """List the trials that differ from this one only in their pins: older, then closer."""
        own = trial.pins

        def is_alike(other: Trial) -> bool:
            moved = Cell(other.cell.setup, trial.cell.resolution)
            return other.pins != own and moved.key[:2] == trial.cell.key[:2]

        def moves(other: Trial) -> list[tuple[Version, Version]]:
            shared = (name for name in own if other.pins.get(name, own[name]) != own[name])
            return [(Version(other.pins[name]), Version(own[name])) for name in shared]

        alike = [(moves(other), other) for other in self._whole() if is_alike(other)]
        alike.sort(key=lambda pair: pair[0], reverse=True)
        alike.sort(key=lambda pair: (any(a > b for a, b in pair[0]), len(pair[0])))
        return [other for _, other in alike]

    def on_other_pythons(self, trial: Trial) -> list[Trial]:
        own = trial.cell.setup
        return [
            other
            for other in self._whole()
            if (setup := other.cell.setup).python.minor != own.python.minor
            if (str(setup.subject), setup.project) == (str(own.subject), own.project)
        ]

    def answer(self, cell: Cell) -> Trial | None:
        """Find a trial under the cell's own pins that ran at least its tests."""
        wanted = set(cell.setup.selection)
        for trial in self._trials:
            ran = trial.cell.setup.selection
            if trial.cell.key[:2] == cell.key[:2] and (not ran or (wanted and wanted <= set(ran))):
                return trial
        return None
