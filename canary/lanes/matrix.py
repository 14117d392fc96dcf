"""Releases of one upstream at a time."""

from dataclasses import replace

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from canary._util import threads
from canary._util.errors import NotApplicable, Uninstallable, UsageError
from canary._util.words import listed
from canary.lanes.fresh import fresh_choice
from canary.lanes.lane import Basis, Choice, Lane, Plan
from canary.lanes.listings import listings, lowering, matching_releases, usable_releases
from canary.model.cell import Setup
from canary.model.pins import Request
from canary.model.requests import admitting, declared, pinning
from canary.packages.catalog import Catalog
from canary.project.project import Project
from canary.resolve.releases import Release
from canary.search.bisection import spread


def _one_release(setup: Setup, name: str, version: Version, *, optional: bool) -> Choice:
    request = pinning(setup, Request(as_of=setup.settings.as_of), {name: str(version)})
    return Choice(LANE, setup, request, ((name, str(version)),), name, optional=optional)


def _sample(catalog: Catalog, setup: Setup, name: str, releases: list[Release]) -> list[Choice]:
    """Choose the floor, the newest and a spread between. The resolver finds the real ends."""
    floor, newest = (((name, str(release.version)),) for release in (releases[0], releases[-1]))
    today = admitting(setup, fresh_choice(setup).request, newest)
    ends = [
        Choice(LANE, setup, lowering(setup, [name]), floor, name),
        Choice(LANE, setup, today, newest, name, as_users=True),
    ]

    def reached(end: Choice) -> Version:
        try:
            found = catalog.resolve_buildable(setup, end.request)
        except Uninstallable:
            return Version(end.wanted[0][1])  # Its cell will say why.
        return Version(found.versions.get(name, end.wanted[0][1]))

    low, high = threads.each(reached, ends)
    between = [release for release in releases if low < release.version < high]
    between = [release for release in between if release.has_wheel(setup.python)] or between
    middle = spread(between, setup.settings.sample - 2)
    return [
        *ends[: len(releases) > 1],
        *(_one_release(setup, name, release.version, optional=True) for release in middle),
        ends[1],
    ]


def _plan(project: Project, catalog: Catalog, setup: Setup) -> Plan:
    settings, plan = setup.settings, Plan()
    if not setup.upstreams:
        raise NotApplicable(f"{setup.subject} has no dependency to vary")
    if settings.versions and len(setup.upstreams) > 1:
        raise UsageError(
            f"versions: say which upstream {settings.versions!r} is for, as in "
            f"--upstream {setup.upstreams[0]}"
        )
    for name, releases in listings(catalog, setup, setup.upstreams).items():
        asked = SpecifierSet(settings.versions or str(declared(setup, name).specifier))
        matching = matching_releases(releases, asked, settings.pre or bool(asked.prereleases))
        if settings.versions and not matching:
            newest = listed([str(release.version) for release in reversed(releases)])
            raise UsageError(
                f"versions: no release of {name} matches {str(asked)!r}. It has {newest}."
            )
        usable = usable_releases(plan, setup, name, matching)
        if settings.versions:
            plan.choices += [_one_release(setup, name, r.version, optional=False) for r in usable]
        elif usable:
            plan.choices += _sample(catalog, setup, name, usable)
        else:
            # The subject claims this Python, so its users will try.
            plan.choices.append(replace(fresh_choice(setup, LANE), varied=name))
    return plan


LANE = Lane("matrix", _plan, (Basis.FRESH,), tries_own_time=True)
