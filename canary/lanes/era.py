"""Giving an old upstream the dependencies of its own time."""

import datetime as dt
from dataclasses import replace

from packaging.version import Version

from canary.engine import Engine, Trial, preferring_wheels
from canary.errors import NotApplicable
from canary.lanes.plan import Choice
from canary.resolve.resolver import Package, Request

# A release and the companions that it needs are often uploaded minutes apart.
_SAME_TIME = dt.timedelta(hours=1)


def old_upstreams(choice: Choice, trial: Trial, newest: dict[str, str]) -> list[Package]:
    """The upstreams that the lane set below what users get today."""
    packages = (trial.cell.resolution.package(name) for name, _ in choice.wanted)
    return [
        package
        for package in packages
        if package and Version(package.version) < Version(newest.get(package.name, "0"))
    ]


def _companions(engine: Engine, trial: Trial, upstream: Package) -> dict[str, str]:
    if upstream.uploaded is None:
        raise NotApplicable("the index gives no upload dates")
    setup = trial.cell.setup
    declared = setup.subject.dependencies(setup.python, setup.test_extras).get(upstream.name)
    extras = ",".join(sorted(declared.extras if declared else ()))
    alone = (f"{upstream.name}[{extras}]=={upstream.version}",)
    request = Request(as_of=upstream.uploaded + _SAME_TIME, undated=(upstream.name,))
    found, _ = preferring_wheels(request, lambda r: engine.resolver.solve(setup.python, alone, r))
    return dict(found.pins)


def request_of_its_time(
    engine: Engine, choice: Choice, trial: Trial, old: list[Package]
) -> Request:
    """The trial's request, preferring what the old upstreams brought in when they came out."""
    preferred: dict[str, str] = {}
    for upstream in old:
        for name, version in _companions(engine, trial, upstream).items():
            preferred[name] = max(version, preferred.get(name, version), key=Version)
    chosen = trial.cell.resolution.versions
    preferred.update((name, chosen[name]) for name, _ in choice.wanted if name in chosen)
    return replace(trial.request, prefer=tuple(preferred.items()))
