"""The releases that a lane may choose from."""

from collections import defaultdict
from collections.abc import Sequence

from packaging.specifiers import SpecifierSet

from canary._util import threads
from canary._util.errors import Trouble
from canary._util.words import listed
from canary.lanes.fresh import fresh_choice
from canary.lanes.lane import Plan
from canary.model.cell import Setup
from canary.model.pins import Request
from canary.packages.catalog import Catalog
from canary.resolve.releases import Release


def listings(catalog: Catalog, setup: Setup, names: Sequence[str]) -> dict[str, list[Release]]:
    found = threads.each(lambda name: list(catalog.releases.of(name, setup.settings.as_of)), names)
    by_name = dict(zip(names, found, strict=True))
    for name in names:
        if not by_name[name]:
            # If users cannot install the subject either, that is the news.
            catalog.resolve(setup, fresh_choice(setup).request)
            raise Trouble(f"the index lists no releases of {name}")
    return by_name


def matching_releases(releases: list[Release], specifier: SpecifierSet, pre: bool) -> list[Release]:
    """Filter as installers do: pre-releases only on request, or for want of anything else."""
    inside = [r for r in releases if specifier.contains(r.version, prereleases=True)]
    final = [r for r in inside if not r.version.is_prerelease]
    return inside if pre or all(release.yanked for release in final) else final


def usable_releases(plan: Plan, setup: Setup, name: str, releases: list[Release]) -> list[Release]:
    """Leave out what is yanked or cannot run on this Python, and say so."""
    by_reason = defaultdict(list)
    for release in releases:
        by_reason["yanked" if release.yanked else release.refuses(setup.python)].append(release)
    usable = by_reason.pop(None, [])
    for reason, left_out in by_reason.items():
        versions = listed([str(release.version) for release in left_out])
        where = "" if reason == "yanked" else f" on Python {setup.python.minor}"
        plan.notes.append(f"left out {name} {versions}{where}: {reason}")
    return usable


def lowering(setup: Setup, names: Sequence[str]) -> Request:
    # uv lowers what its input names, and the subject's own bounds still apply.
    return Request(direct=tuple(names), lowest=True, as_of=setup.settings.as_of)
