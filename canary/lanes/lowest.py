"""The declared floors."""

from canary._util.errors import NotApplicable
from canary._util.words import listed
from canary.lanes.lane import Basis, Choice, Lane, Plan
from canary.lanes.listings import listings, lowering, matching_releases, usable_releases
from canary.model.cell import Setup
from canary.model.requests import declared
from canary.packages.catalog import Catalog
from canary.project.project import Project


def _plan(project: Project, catalog: Catalog, setup: Setup) -> Plan:
    plan, wanted = Plan(), {}
    bounds = {name: declared(setup, name).specifier for name in setup.upstreams}
    floored = [n for n in bounds if any(s.operator[0] in ">=~" for s in bounds[n])]
    if not floored:
        raise NotApplicable("no upstream has a declared floor, such as NAME>=1.0")
    if floorless := [name for name in bounds if name not in floored]:
        plan.notes.append(f"no floor is declared for {listed(floorless)}, so the newest is used")
    for name, releases in listings(catalog, setup, floored).items():
        releases = matching_releases(releases, bounds[name], bool(bounds[name].prereleases))
        floor = next((r for r in releases if not r.yanked and not r.refuses(setup.python)), None)
        usable_releases(plan, setup, name, releases[: releases.index(floor)] if floor else releases)
        wanted.update({name: str(floor.version)} if floor else {})
    plan.choices.append(Choice(LANE, setup, lowering(setup, floored), tuple(wanted.items())))
    return plan


LANE = Lane("lowest", _plan, (Basis.FRESH,), tries_own_time=True)
