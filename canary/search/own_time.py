"""Giving an old release the dependencies of its own time."""

import datetime as dt
from dataclasses import replace

from packaging.version import Version

from canary._util.errors import NotApplicable
from canary.cell.trials import Trials
from canary.model.cell import Setup
from canary.model.evidence import Trial
from canary.model.pins import Package, Request
from canary.packages.catalog import Catalog, preferring_wheels

# A release and the companions that it needs are often uploaded minutes apart.
_SAME_TIME = dt.timedelta(hours=1)


def companions(catalog: Catalog, setup: Setup, upstream: Package) -> dict[str, str]:
    """What installing a release brought in when it came out."""
    if upstream.uploaded is None:
        raise NotApplicable("the index gives no upload dates")
    declared = setup.subject.dependencies(setup.python, setup.test_extras).get(upstream.name)
    extras = ",".join(sorted(declared.extras if declared else ()))
    alone = (f"{upstream.name}[{extras}]=={upstream.version}",)
    request = Request(as_of=upstream.uploaded + _SAME_TIME, undated=(upstream.name,))
    found, _ = preferring_wheels(request, lambda r: catalog.resolver.solve(setup.python, alone, r))
    return dict(found.pins)


def dated(trials: Trials, trial: Trial, old: list[Package], keep: list[Package]) -> Trial:
    """The trial again, preferring the companions of `old`, and with `keep` as they are."""
    preferred: dict[str, str] = {}
    for upstream in old:
        for name, version in companions(trials.catalog, trial.cell.setup, upstream).items():
            preferred[name] = max(version, preferred.get(name, version), key=Version)
    preferred.update((package.name, package.version) for package in keep)
    request = replace(trial.request, prefer=(*trial.request.prefer, *preferred.items()))
    again = trials.attempt(trial.cell.setup, request)
    return replace(again, unbuilt=(*trial.unbuilt, *again.unbuilt))
