"""The newest releases inside the declared bounds: what `pip install` gives a user today."""

from canary.lanes.lane import Basis, Choice, Lane, Plan
from canary.model.cell import Setup
from canary.model.pins import Request
from canary.packages.catalog import Catalog
from canary.project.project import Project


def _plan(project: Project, catalog: Catalog, setup: Setup) -> Plan:
    return Plan([fresh_choice(setup)])


LANE = Lane("fresh", _plan, (Basis.LAST_GREEN, Basis.LOCK, Basis.OWN_DATE), is_default=True)


def fresh_choice(setup: Setup, lane: Lane = LANE) -> Choice:
    return Choice(lane, setup, Request(as_of=setup.settings.as_of), as_users=True)
