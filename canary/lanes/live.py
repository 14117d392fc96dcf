"""The lock, with the network and the secrets."""

from dataclasses import replace

from canary._util.errors import NotApplicable, Obstacle
from canary._util.words import listed
from canary.cell.store import Store
from canary.lanes.greens import last_green
from canary.lanes.lane import Choice, Lane, Plan
from canary.lanes.lock import lock_request, unlocked_packages
from canary.model.cell import Setup
from canary.model.pins import Request, Trust
from canary.packages.catalog import COOLDOWN, Catalog
from canary.project.project import Project


def _trusted_request(project: Project, catalog: Catalog, setup: Setup) -> Request:
    keyless = replace(setup, settings=project.configuration.settings("fresh"))
    green = last_green(Store(str(project.folder)), "fresh", keyless)
    try:
        return lock_request(project, catalog, setup)
    except NotApplicable as error:
        if green is None:
            raise NotApplicable(
                f"keys only meet a lock or the last green pins of `canary run fresh`, and {error}"
            ) from None
    # A pin that is too new gives way: passing the tests does not make a release trustworthy.
    return Request(prefer=tuple(green.pins.items()), as_of=setup.settings.as_of)


def _plan(project: Project, catalog: Catalog, setup: Setup) -> Plan:
    missing = setup.missing_secrets
    if len(missing) == len(setup.settings.secrets):
        raise NotApplicable(
            f"none of its secrets is set: {', '.join(missing)}"
            if missing
            else 'it has no secrets. Name them under [tool.canary.live], as secrets = ["API_KEY"].'
        )
    plan = Plan(notes=[f"the secret {name} is not set" for name in missing])
    request = _trusted_request(project, catalog, setup)
    hashes = request.trust.hashes if request.trust else ()
    cutoff = catalog.started - COOLDOWN
    if not request.as_of or request.as_of > cutoff:
        request = replace(request, as_of=cutoff, undated=tuple(name for name, _, _ in hashes))
    request = replace(request, trust=Trust(hashes, cutoff))
    try:
        # Never resolved without the date: that alone could run the build script of a new release.
        unlocked = unlocked_packages(catalog, setup, request)
    except Obstacle as error:
        raise NotApplicable(
            f"keys only meet files that are {COOLDOWN.days} days old, or that the lock names by "
            f"hash or commit. Lock with hashes, or wait: {error}",
            error.details,
        ) from None
    if unlocked:
        plan.notes.append(f"not locked, so at least {COOLDOWN.days} days old: {listed(unlocked)}")
    plan.choices.append(Choice(LANE, setup, request))
    return plan


LANE = Lane("live", _plan, controls=(), is_live=True)
