"""The lanes that choose versions from the index: fresh, latest, lowest and matrix."""

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TYPE_CHECKING

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from canary.cell.cell import Setup
from canary.engine import Engine, preferring_wheels
from canary.errors import NotApplicable, Trouble, Uninstallable, UsageError
from canary.findings import Code, Finding
from canary.lanes.plan import Choice, Plan
from canary.lanes.requests import declared, pinning
from canary.resolve.resolver import Request, name_of
from canary.search.narrowing import spread
from canary.words import listed

if TYPE_CHECKING:
    from canary.resolve.releases import Release

# The lanes that list releases, and whose control is `fresh`.
FOLLOWING_FRESH = ("latest", "lowest", "matrix")


def fresh_choice(setup: Setup, lane: str = "fresh") -> Choice:
    return Choice(lane, setup, Request(as_of=setup.settings.as_of), as_users=True)


def fresh(engine: Engine, setup: Setup) -> Plan:
    return Plan([fresh_choice(setup)])


def _listings(engine: Engine, setup: Setup, names: Sequence[str]) -> dict[str, list["Release"]]:
    releases = engine.releases
    with ThreadPoolExecutor(8) as pool:
        found = pool.map(lambda name: list(releases.of(name, setup.settings.as_of)), names)
        listings = dict(zip(names, found, strict=True))
    for name in names:
        if not listings[name]:
            # If users cannot install the subject either, that is the news.
            engine.resolve(setup, fresh_choice(setup).request)
            raise Trouble(f"the index lists no releases of {name}")
    return listings


def _matching(releases: list["Release"], specifier: SpecifierSet, pre: bool) -> list["Release"]:
    """As installers do, this takes pre-releases only on request or for want of anything else."""
    inside = [r for r in releases if specifier.contains(r.version, prereleases=True)]
    final = [r for r in inside if not r.version.is_prerelease]
    return inside if pre or all(release.yanked for release in final) else final


def latest(engine: Engine, setup: Setup) -> Plan:
    settings, plan = setup.settings, Plan()
    from_url = {name_of(text): text for text in settings.upstream if Requirement(text).url}
    lifted = [line for name in from_url for line in setup.unbounded(name)]
    wanted, prereleases = {}, []
    from_index = [name for name in setup.upstreams if name not in from_url]
    for name, releases in _listings(engine, setup, from_index).items():
        bound = declared(setup, name).specifier
        releases = [r for r in _matching(releases, SpecifierSet(), settings.pre) if not r.yanked]
        usable = [release for release in releases if not release.refuses(setup.python)]
        if not usable:
            continue
        if usable[-1] is not releases[-1]:
            message = (
                f"Python {setup.python.minor} holds {name} back at {usable[-1].version}: "
                f"{releases[-1].version} {releases[-1].refuses(setup.python)}"
            )
            if settings.upstream:
                plan.findings.append(Finding(Code.VERSION_NOT_TESTED, message, name))
            else:
                plan.notes.append(message)
        newest = usable[-1].version
        wanted[name] = str(newest)
        prereleases += [name] if newest.is_prerelease else []
        if not bound.contains(newest, prereleases=True):
            lifted += setup.unbounded(name)
    request = Request(
        lifted=tuple(lifted),
        direct=tuple(
            str(engine.subjects.built(Requirement(text), setup.python, setup.subject))
            for text in from_url.values()
        ),
        prereleases=tuple(prereleases),
        as_of=settings.as_of,
    )
    plan.choices.append(Choice("latest", setup, request, tuple(wanted.items()), as_users=True))
    return plan


def _usable(plan: Plan, setup: Setup, name: str, releases: list["Release"]) -> list["Release"]:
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


def _lowering(setup: Setup, names: Sequence[str]) -> Request:
    # uv lowers what its input names, and the subject's own bounds still apply.
    return Request(direct=tuple(names), lowest=True, as_of=setup.settings.as_of)


def lowest(engine: Engine, setup: Setup) -> Plan:
    plan, wanted = Plan(), {}
    bounds = {name: declared(setup, name).specifier for name in setup.upstreams}
    floored = [n for n in bounds if any(s.operator[0] in ">=~" for s in bounds[n])]
    if not floored:
        raise NotApplicable("no upstream has a declared floor, such as NAME>=1.0")
    if floorless := [name for name in bounds if name not in floored]:
        plan.notes.append(f"no floor is declared for {listed(floorless)}, so the newest is used")
    for name, releases in _listings(engine, setup, floored).items():
        releases = _matching(releases, bounds[name], bool(bounds[name].prereleases))
        floor = next((r for r in releases if not r.yanked and not r.refuses(setup.python)), None)
        _usable(plan, setup, name, releases[: releases.index(floor)] if floor else releases)
        wanted.update({name: str(floor.version)} if floor else {})
    plan.choices.append(Choice("lowest", setup, _lowering(setup, floored), tuple(wanted.items())))
    return plan


def _one_release(setup: Setup, name: str, version: Version, *, optional: bool) -> Choice:
    request = pinning(setup, Request(as_of=setup.settings.as_of), {name: str(version)})
    return Choice("matrix", setup, request, ((name, str(version)),), name, optional=optional)


def _sample(engine: Engine, setup: Setup, name: str, releases: list["Release"]) -> list[Choice]:
    """The floor, the newest and a spread between. The resolver knows where the real ends lie."""
    ends = [
        Choice("matrix", setup, _lowering(setup, [name]), varied=name),
        replace(fresh_choice(setup, "matrix"), varied=name),
    ]
    ends = [
        replace(end, wanted=((name, str(release.version)),))
        for end, release in zip(ends, (releases[0], releases[-1]), strict=True)
    ]
    if releases[-1].version.is_prerelease:
        ends[1] = replace(ends[1], request=replace(ends[1].request, prereleases=(name,)))

    def reached(end: Choice) -> Version:
        try:
            found, _ = preferring_wheels(end.request, lambda r: engine.resolve(setup, r))
        except Uninstallable:
            return Version(end.wanted[0][1])  # Its cell will say why.
        return Version(found.versions.get(name, end.wanted[0][1]))

    with ThreadPoolExecutor(2) as pool:
        low, high = pool.map(reached, ends)
    between = [release for release in releases if low < release.version < high]
    between = [release for release in between if release.has_wheel(setup.python)] or between
    middle = spread(between, setup.settings.sample - 2)
    return [
        *ends[: len(releases) > 1],
        *(_one_release(setup, name, release.version, optional=True) for release in middle),
        ends[1],
    ]


def matrix(engine: Engine, setup: Setup) -> Plan:
    settings, plan = setup.settings, Plan()
    if not setup.upstreams:
        raise NotApplicable(f"{setup.subject} has no dependency to vary")
    if settings.versions and len(setup.upstreams) > 1:
        raise UsageError(
            f"versions: say which upstream {settings.versions!r} is for, as in "
            f"--upstream {setup.upstreams[0]}"
        )
    for name, releases in _listings(engine, setup, setup.upstreams).items():
        asked = SpecifierSet(settings.versions or str(declared(setup, name).specifier))
        matching = _matching(releases, asked, settings.pre or bool(asked.prereleases))
        if settings.versions and not matching:
            newest = listed([str(release.version) for release in reversed(releases)])
            raise UsageError(
                f"versions: no release of {name} matches {str(asked)!r}. It has {newest}."
            )
        usable = _usable(plan, setup, name, matching)
        if settings.versions:
            plan.choices += [_one_release(setup, name, r.version, optional=False) for r in usable]
        elif usable:
            plan.choices += _sample(engine, setup, name, usable)
        else:
            # The subject claims this Python, so its users will try.
            plan.choices.append(replace(fresh_choice(setup, "matrix"), varied=name))
    return plan
