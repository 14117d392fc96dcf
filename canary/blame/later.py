"""Trying later releases: of the culprit, for a fix, and of a package that uses it."""

import contextlib
import datetime as dt
from collections.abc import Callable, Iterator
from dataclasses import replace

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from canary._util import threads
from canary._util.errors import Uninstallable
from canary.blame.one_test import OneTest
from canary.model.cell import Setup
from canary.model.pins import Request, is_downward
from canary.model.report import Cause
from canary.resolve.releases import Release
from canary.search.bisection import narrow
from canary.search.boundary import Boundary, Probe
from canary.search.culprits import Move

_RERUNS = 2
_MOST_USERS = 3


def _after(lab: OneTest, name: str, version: str, as_of: dt.datetime | None) -> list[Release]:
    return [
        release
        for release in lab.trials.catalog.releases.of(name, as_of)
        if release.version > Version(version)
        and not (release.yanked or release.version.is_prerelease)
        and not release.refuses(lab.setup.python)
    ]


def _settled(
    lab: OneTest, versions: list[str], probe: Callable[[str], Probe | None]
) -> tuple[str, bool] | None:
    """Return the first version that works, or else the last, and whether it does.

    The first of `versions` was seen to fail. None if reruns do not bear the answer out.
    """
    seen: dict[int, Probe | None] = {}

    def fail(places: list[int]) -> list[bool | None]:
        found = threads.each(probe, [versions[place] for place in places])
        seen.update(zip(places, found, strict=True))
        return [not p.passed if p else None for p in found]

    before, place = 0, len(versions) - 1
    if fail([place])[0] is False:
        before, place = narrow(0, place, fail, lab.width)
    if not (answer := seen[place]):
        return None
    sides = [side for side in (answer, seen.get(before) if before else None) if side]
    return (versions[place], answer.passed) if all(lab.repeat(sides, _RERUNS)) else None


def with_fix(lab: OneTest, found: Boundary, cause: Cause, as_of: dt.datetime | None) -> Cause:
    """Add the release that mends it, or else the newest that is known to have it."""
    name, standing = found.package, lab.span.bad.pins.get(found.package, found.first_bad)
    if is_downward(found.last_good, found.first_bad):
        return cause
    standing = max(standing, found.first_bad, key=Version)
    later = [str(release.version) for release in _after(lab, name, standing, as_of)]
    if not later and standing == found.first_bad:
        until = as_of.date() if as_of and _after(lab, name, standing, None) else None
        return replace(cause, still_in=standing, looked_until=until)

    def probe(version: str) -> Probe | None:
        answer = lab.probe_later(Move({name: version}, found.good.pins), as_of)
        return answer if answer and name in answer.pins else None

    match _settled(lab, [standing, *later], probe):
        case (version, False):
            return replace(cause, still_in=version)
        case (version, True) if later:
            return replace(cause, fixed_in=version)
    return cause


def _unpinned(setup: Setup, name: str) -> Setup:
    """Lift the bounds that the tests' requirements set on a package."""

    def lifted(line: str) -> str:
        requirement = Requirement(line)
        if canonicalize_name(requirement.name) != name:
            return line
        return f"{name}[{','.join(sorted(requirement.extras))}]"

    return replace(setup, test_requirements=tuple(map(lifted, setup.test_requirements)))


def _update(lab: OneTest, found: Boundary, user: str) -> str | None:
    """Say which release of `user`, of whatever date, works with the first bad release."""
    culprit, current = found.package, found.bad.pins[user]
    setup, beside = _unpinned(lab.setup, user), f"{culprit} {found.first_bad}"
    later = {str(release.version): release for release in _after(lab, user, current, None)}

    def request(version: str) -> Request:
        move = Move({culprit: found.first_bad, user: version}, found.bad.pins)
        return replace(lab.span.request(move, bounded=False), as_of=None, undated=())

    def probe(version: str) -> Probe | None:
        answer = lab.read(lab.trials.attempt(setup, request(version), resumable=True))
        wanted = {(culprit, found.first_bad), (user, version)}
        return answer if answer and wanted <= answer.pins.items() else None

    is_innermost = lab.failure(found.bad).packages[:1] == (user,)
    raised = f"the error is raised in {user} {current}"
    if not later:
        return f"{raised}, which has no later release" if is_innermost else None
    # Its newest releases may have stopped admitting the first bad one.
    newest, exact = current, request(last := list(later)[-1])
    others = (line for line in exact.constraints if line != f"{user}=={last}")
    with contextlib.suppress(Uninstallable):
        loose = replace(exact, constraints=(*others, f"{user}>{current}"))
        newest = lab.trials.catalog.resolve_buildable(setup, loose).versions.get(user, current)
    versions = [version for version in later if Version(version) <= Version(newest)]
    match _settled(lab, [current, *versions], probe) if versions else None:
        case (version, True):
            uploaded = later[version].uploaded
            date = f" ({uploaded:%Y-%m-%d})" if uploaded else ""
            return f"update {user} from {current}: {user} {version}{date} works with {beside}"
        case (version, False) if is_innermost:
            return f"{raised}, and {user} {version} fails with {beside} too"
    return None


def _others_in(lab: OneTest, found: Boundary) -> list[str]:
    indexed = dict(lab.trial(found.bad).cell.resolution.pins)
    named = dict.fromkeys((*lab.failure(found.bad).packages, *found.bad.suspects))
    return [n for n in named if n != found.package and n in indexed and n in found.bad.pins]


def updates(lab: OneTest, found: Boundary, is_user: Callable[[str], bool]) -> Iterator[str]:
    """Name the packages between the project and the culprit, with their releases that work."""
    if is_downward(found.last_good, found.first_bad):
        return
    for user in list(filter(is_user, _others_in(lab, found)))[:_MOST_USERS]:
        if sentence := _update(lab, found, user):
            yield sentence
