"""Bounds that avoid the causes. Only those that were run, and worked, are suggested."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from packaging.version import Version

from canary.model.pins import Request, is_downward
from canary.model.report import Cause
from canary.resolve.releases import Releases
from canary.search.culprits import Move
from canary.search.span import Span

_MOST_EXCLUSIONS = 4


def _bound(releases: Releases, cause: Cause) -> list[str]:
    good, bad = Version(cause.last_good), Version(cause.first_bad)
    if is_downward(cause.last_good, cause.first_bad):
        return [f">={good}"]
    if cause.fixed_in:
        fixed = Version(cause.fixed_in)
        published = releases.of(cause.package)
        broken = [r.version for r in published if good < r.version < fixed and not r.yanked]
        broken = [version for version in broken if version == bad or not version.is_prerelease]
        if 0 < len(broken) <= _MOST_EXCLUSIONS:
            return [f"!={version}" for version in broken]
        return [f">={fixed}"]
    # What lies inside a range was not seen to work, and a branch has no version to stay below.
    return [f"<={good}" if cause.untested or bad.local else f"<{bad}"]


def _requirements(releases: Releases, causes: Sequence[Cause]) -> dict[str, str]:
    """One requirement per package. Of several caps, the lowest is enough."""
    found = {}
    for name in dict.fromkeys(cause.package for cause in causes):
        own = sorted((c for c in causes if c.package == name), key=lambda c: Version(c.first_bad))
        clauses = [clause for cause in own for clause in _bound(releases, cause)]
        caps = [clause for clause in clauses if clause.startswith("<")]
        floors = [clause for clause in clauses if clause.startswith(">")]
        exclusions = [clause for clause in clauses if clause.startswith("!")]
        found[name] = name + ",".join(dict.fromkeys([*floors[-1:], *exclusions, *caps[:1]]))
    return found


def for_install(releases: Releases, causes: Sequence[Cause]) -> Iterator[dict[str, str]]:
    """List bounds to try on a failed install, the loosest first."""
    yield _requirements(releases, causes)
    yield (caps := _requirements(releases, [replace(cause, fixed_in=None) for cause in causes]))
    # Only an exact pin admits a release that was yanked.
    yield caps | {
        c.package: f"{c.package}=={c.last_good}" for c in causes if c.last_good in c.yanked
    }


def candidates(
    releases: Releases, span: Span, causes: Sequence[Cause]
) -> Iterator[tuple[Sequence[Cause], dict[str, str]]]:
    """Bounds to try, the loosest first."""
    yield causes, (loosest := _requirements(releases, causes))
    lasting = [replace(cause, fixed_in=None) for cause in causes]
    if (caps := _requirements(releases, lasting)) != loosest:
        yield lasting, caps
    # The last good release for these tests may have broken others, which the next one mended.
    passed = {
        cause.package: f"{cause.package}<={version}"
        for cause in causes
        if (version := span.good.pins.get(cause.package))
        and Version(version) < Version(cause.last_good) < Version(cause.first_bad)
    }
    if passed:
        yield lasting, {**caps, **passed}


def request(span: Span, bounds: dict[str, str], causes: Sequence[Cause]) -> Request:
    """The bad end under `bounds`. A cap takes what an installer would; a floor is tried itself."""
    floors = {
        c.package: c.last_good for c in causes if bounds[c.package].endswith(f">={c.last_good}")
    }
    base = {name: version for name, version in span.bad.pins.items() if name not in bounds}
    loose = span.request(Move({}, {**base, **floors}), bounded=False)
    return replace(
        loose,
        constraints=(*loose.constraints, *bounds.values()),
        undated=tuple(name for name in loose.undated if name not in bounds or name in floors),
        as_of=span.setup.settings.as_of if any(c.fixed_in for c in causes) else loose.as_of,
    )
