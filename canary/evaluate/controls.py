"""Finding a cell's control: the pins that worked, or should have, before anything moved."""

import contextlib
import datetime as dt
from collections.abc import Iterator
from dataclasses import dataclass

from canary._util.errors import NotApplicable, Uninstallable
from canary._util.threads import Once
from canary.cell.store import LastGreen
from canary.cell.trials import Trials
from canary.lanes.greens import code_of, last_green, save_green
from canary.lanes.lane import Basis, Choice, Lane
from canary.lanes.lock import lock_request
from canary.model import verdict
from canary.model.cell import Setup
from canary.model.evidence import Trial
from canary.model.pins import Request, Resolution, exactly
from canary.project import git
from canary.project.project import Project


@dataclass(frozen=True)
class Control:
    label: str
    trial: Trial
    # The pins are the last green ones, but the subject or its tests are no longer the same.
    code_changed: bool = False


def _pins(resolution: Resolution, setup: Setup) -> dict[str, str]:
    return {name: version for name, version in resolution.pins if name != setup.subject.name}


class Controls:
    def __init__(self, project: Project, trials: Trials) -> None:
        self._project, self._trials = project, trials
        self._store, self._catalog = trials.scheduler.store, trials.catalog
        self._found: Once[Control | None] = Once()

    def remember_green(self, choice: Choice, trial: Trial) -> None:
        lane, setup = choice.lane, choice.setup
        if Basis.LAST_GREEN in lane.controls and not (setup.settings.as_of or choice.is_chosen):
            save_green(self._store, lane.name, setup, _pins(trial.cell.resolution, setup))

    def of(self, lane: Lane, setup: Setup) -> Control | None:
        """Return the first of the lane's controls that runs."""
        return self._found.get((lane, setup), lambda: self._first(lane, setup))

    def requests(self, lane: Lane, setup: Setup) -> Iterator[tuple[str, Request, LastGreen | None]]:
        """List the lane's controls without running them."""
        with contextlib.suppress(Uninstallable):
            yield from self._candidates(lane, setup)

    def _first(self, lane: Lane, setup: Setup) -> Control | None:
        controls = self._running(lane, setup)
        first, is_stored = next(controls, (None, False))
        if first and is_stored and (first.code_changed or first.trial.outcome.skips):
            # Stored pins must not hide a test that the next control runs and they do not.
            second, _ = next(controls, (None, False))
            own = first.trial.outcome
            if (
                second
                and own.passed
                and verdict.failures_of(own, second.trial.outcome, setup.settings)
            ):
                return second
        return first

    def _running(self, lane: Lane, setup: Setup) -> Iterator[tuple[Control, bool]]:
        """The candidates that run, each with whether it comes from stored state."""
        with contextlib.suppress(Uninstallable):
            for label, request, green in self._candidates(lane, setup):
                outcome = (trial := self._trials.attempt(setup, request)).outcome
                if (
                    outcome.was_installed
                    and not outcome.doubts
                    and (outcome.tests or outcome.failures)
                ):
                    is_changed = bool(green and green.code != code_of(setup))
                    yield Control(label, trial, is_changed), bool(green)

    def _candidates(
        self, lane: Lane, setup: Setup
    ) -> Iterator[tuple[str, Request, LastGreen | None]]:
        as_of, catalog = setup.settings.as_of, self._catalog
        if not as_of and (green := last_green(self._store, lane.name, setup)):
            request = Request(constraints=exactly(green.pins.items()))
            with contextlib.suppress(Uninstallable):
                # On most days nothing has moved, and there is no need to resolve twice.
                if (
                    not lane.needs_lock
                    and _pins(catalog.resolve(setup, Request()), setup) == green.pins
                ):
                    request = Request()
            yield f"last green, {green.when:%Y-%m-%d}", request, green
        if Basis.LOCK in lane.controls:
            with contextlib.suppress(NotApplicable, Uninstallable):
                yield (
                    "the lock",
                    lock_request(self._project, catalog, setup, with_overrides=False),
                    None,
                )
        if Basis.OWN_DATE not in lane.controls:
            return
        today = catalog.resolve_buildable(setup, Request(as_of=as_of))
        own = today.package(setup.subject.name)
        born = (
            git.commit_time(setup.subject.folder) if setup.subject.folder else own and own.uploaded
        )
        # uv can tell nothing about the past from an index that gives no dates.
        if born and any(package.uploaded for package in today.packages):
            # A release may need a companion that was uploaded just after it.
            for margin in (dt.timedelta(seconds=1), dt.timedelta(days=1)):
                when = min(born + margin, as_of or born + margin)
                yield f"as of {when:%Y-%m-%d}", Request(as_of=when), None
