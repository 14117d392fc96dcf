"""The lock file."""

from canary._util.words import listed
from canary.lanes.lane import Basis, Choice, Lane, Plan
from canary.lanes.lock import lock_request, unlocked_packages
from canary.model.cell import Setup
from canary.model.findings import Code, Finding
from canary.packages.catalog import Catalog
from canary.project.project import Project


def _plan(project: Project, catalog: Catalog, setup: Setup) -> Plan:
    request = lock_request(project, catalog, setup)
    plan = Plan([Choice(LANE, setup, request)])
    unlocked = unlocked_packages(catalog, setup, request)
    if missing := [name for name in unlocked if name in setup.upstreams]:
        message = f"the lock lacks {listed(missing)}, so the newest ran. Lock again."
        plan.findings.append(Finding(Code.STALE_LOCK, message))
    if others := [name for name in unlocked if name not in setup.upstreams]:
        plan.notes.append(f"not in the lock, so at their newest: {listed(others)}")
    return plan


LANE = Lane("pinned", _plan, (Basis.LAST_GREEN,), is_default=True, needs_lock=True)
