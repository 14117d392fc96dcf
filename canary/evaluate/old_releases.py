"""Telling an old upstream that fails from one that only today's packages break."""

from collections.abc import Mapping
from dataclasses import replace

from packaging.version import Version

from canary._util.errors import NotApplicable, Uninstallable
from canary._util.words import listed
from canary.cell.trials import Trials
from canary.evaluate.result import CellResult
from canary.evaluate.retries import settle
from canary.model import verdict
from canary.model.outcome import Status
from canary.model.report import Verdict
from canary.search.own_time import dated


def reconsider(trials: Trials, today: CellResult, newest: Mapping[str, str]) -> CellResult:
    """Find out whether an old upstream fails, or only its pairing with today's packages."""
    trial, setup = today.trial, today.choice.setup
    chosen = [p for name, _ in today.choice.wanted if (p := trial.cell.resolution.package(name))]
    old = [p for p in chosen if Version(p.version) < Version(newest.get(p.name, "0"))]
    if not old:
        return today
    names = listed([f"{package.name} {package.version}" for package in old])
    # A matrix cell's label names its release already.
    names = "" if today.choice.varied else f"{names}: "
    try:
        then = dated(trials, trial, old, chosen)
        then.outcome.demand_installed()
    except (NotApplicable, Uninstallable) as error:
        return today.noting(f"{names}not tried with dependencies of its own time: {error}")
    if then.cell.key == trial.cell.key:
        return today
    judgement = verdict.judge([then.outcome], today.control_outcome, setup.settings)
    passes = [j.outcome.count(Status.PASSED) for j in (today.judgement, judgement)]
    if judgement.verdict is not Verdict.PASSED and passes[1] <= passes[0]:
        return today.noting(f"{names}fails with dependencies of its own time too")
    before, after = trial.cell.resolution.versions, then.cell.resolution.versions
    moved = [
        f"{name} {v} for {before[name]}" for name, v in after.items() if before.get(name, v) != v
    ]
    return replace(today, trial=then, judgement=settle(trials, then, today.control_outcome)).noting(
        f"{names}ran with dependencies of its own time ({listed(moved)}); with today's it "
        f"fails: {today.judgement.failures[0].error}"
    )
