"""Giving an old upstream the dependencies of its own time."""

import datetime as dt
from collections.abc import Mapping
from dataclasses import replace

from packaging.version import Version

from canary import verdict
from canary.cell.cell import Setup
from canary.engine import Engine, Trial, preferring_wheels
from canary.errors import NotApplicable, Uninstallable
from canary.lanes.examination import Examination, settle
from canary.outcome import Status
from canary.report import Verdict
from canary.resolve.resolver import Package, Request
from canary.words import listed

# A release and the companions that it needs are often uploaded minutes apart.
_SAME_TIME = dt.timedelta(hours=1)


def companions(engine: Engine, setup: Setup, upstream: Package) -> dict[str, str]:
    """What installing a release brought in when it came out."""
    if upstream.uploaded is None:
        raise NotApplicable("the index gives no upload dates")
    declared = setup.subject.dependencies(setup.python, setup.test_extras).get(upstream.name)
    extras = ",".join(sorted(declared.extras if declared else ()))
    alone = (f"{upstream.name}[{extras}]=={upstream.version}",)
    request = Request(as_of=upstream.uploaded + _SAME_TIME, undated=(upstream.name,))
    found, _ = preferring_wheels(request, lambda r: engine.resolver.solve(setup.python, alone, r))
    return dict(found.pins)


def dated(engine: Engine, trial: Trial, old: list[Package], keep: list[Package]) -> Trial:
    """The trial again, preferring the companions of `old`, and with `keep` as they are."""
    preferred: dict[str, str] = {}
    for upstream in old:
        for name, version in companions(engine, trial.cell.setup, upstream).items():
            preferred[name] = max(version, preferred.get(name, version), key=Version)
    preferred.update((package.name, package.version) for package in keep)
    request = replace(trial.request, prefer=(*trial.request.prefer, *preferred.items()))
    again = engine.attempt(trial.cell.setup, request)
    return replace(again, unbuilt=(*trial.unbuilt, *again.unbuilt))


def reconsider(engine: Engine, today: Examination, newest: Mapping[str, str]) -> Examination:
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
        then = dated(engine, trial, old, chosen)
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
    return replace(today, trial=then, judgement=settle(engine, then, today.control)).noting(
        f"{names}ran with dependencies of its own time ({listed(moved)}); with today's it "
        f"fails: {today.judgement.failures[0].error}"
    )
