"""The pins that worked, or should have, before anything moved."""

import contextlib
import datetime as dt
from collections.abc import Iterator
from dataclasses import dataclass

from canary import verdict
from canary.cell.cell import Setup
from canary.engine import Engine, Trial, preferring_wheels
from canary.errors import NotApplicable, Uninstallable
from canary.lanes.greens import code_of, last_green, save_green
from canary.lanes.locked import lock_request
from canary.lanes.plan import Choice
from canary.project import git
from canary.resolve.resolver import Request, Resolution, exactly
from canary.store import LastGreen


@dataclass(frozen=True)
class Control:
    label: str
    trial: Trial
    # The pins are the last green ones, but the subject or its tests are no longer the same.
    code_changed: bool = False


def _pins(resolution: Resolution, setup: Setup) -> dict[str, str]:
    return {name: version for name, version in resolution.pins if name != setup.subject.name}


def remember_green(engine: Engine, choice: Choice, trial: Trial) -> None:
    lane, setup = choice.lane, choice.setup
    if lane in ("pinned", "fresh", "published") and not (setup.settings.as_of or choice.is_chosen):
        pins = _pins(trial.cell.resolution, setup)
        save_green(engine.store, lane, setup, pins)


def _candidates(
    engine: Engine, lane: str, setup: Setup
) -> Iterator[tuple[str, Request, LastGreen | None]]:
    as_of = setup.settings.as_of
    green = last_green(engine.store, lane, setup)
    if green and not as_of:
        request = Request(constraints=exactly(green.pins.items()))
        with contextlib.suppress(Uninstallable):
            # On most days nothing has moved, and there is no need to resolve twice.
            if lane != "pinned" and _pins(engine.resolve(setup, Request()), setup) == green.pins:
                request = Request()
        yield f"last green, {green.when:%Y-%m-%d}", request, green
    if lane == "pinned":
        return
    with contextlib.suppress(NotApplicable, Uninstallable):
        yield "the lock", lock_request(engine, setup, with_overrides=False), None

    today, _ = preferring_wheels(Request(as_of=as_of), lambda r: engine.resolve(setup, r))
    own = today.package(setup.subject.name)
    born = git.commit_time(setup.subject.folder) if setup.subject.folder else own and own.uploaded
    # uv can tell nothing about the past from an index that gives no dates.
    if born and any(package.uploaded for package in today.packages):
        # A release may need a companion that was uploaded just after it.
        for margin in (dt.timedelta(seconds=1), dt.timedelta(days=1)):
            when = min(born + margin, as_of or born + margin)
            yield f"as of {when:%Y-%m-%d}", Request(as_of=when), None


def _controls(engine: Engine, lane: str, setup: Setup) -> Iterator[tuple[Control, bool]]:
    """The candidates that run, each with whether it comes from stored state."""
    with contextlib.suppress(Uninstallable):
        for label, request, green in _candidates(engine, lane, setup):
            with contextlib.suppress(Uninstallable):
                trial = engine.attempt(setup, request)
                if not trial.outcome.doubts and (trial.outcome.tests or trial.outcome.failures):
                    yield (
                        Control(label, trial, bool(green and green.code != code_of(setup))),
                        bool(green),
                    )


def baseline(engine: Engine, lane: str, setup: Setup) -> Control | None:
    """The last green pins, else the lock, else the subject's own date: the first that runs."""
    controls = _controls(engine, lane, setup)
    first, is_stored = next(controls, (None, False))
    if first and is_stored and (first.code_changed or first.trial.outcome.skips):
        # Stored pins must not hide a test that the next control runs and they do not.
        second, _ = next(controls, (None, False))
        if (
            second
            and first.trial.outcome.passed
            and verdict.failures_of(first.trial.outcome, second.trial.outcome, setup.settings)
        ):
            return second
    return first
