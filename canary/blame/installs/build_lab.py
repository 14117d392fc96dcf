"""Building one source with many releases of its build requirements."""

import datetime as dt
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from packaging.utils import canonicalize_name
from packaging.version import Version

from canary._util.errors import Conflict, Uninstallable
from canary.blame.installs.lab import Attempt, InstallLab, growing_steps
from canary.blame.one_test import Tell
from canary.model.pins import Request, Resolution, exactly
from canary.model.python import Python
from canary.packages.builds import Terms
from canary.packages.catalog import Catalog
from canary.packages.sources import Source
from canary.resolve.releases import Release
from canary.search.boundary import Probe
from canary.search.culprits import Move


class BuildLab(InstallLab):
    """Builds one source. Its pins are the build requirements, with all that they pull in."""

    def __init__(
        self, catalog: Catalog, python: Python, source: Source, bad: Request, width: int, tell: Tell
    ) -> None:
        super().__init__(width, tell)
        self._catalog, self._python, self._source, self.bad = catalog, python, source, bad
        # The name and version of the source, once some build has shown them.
        self.built = ""

    def published(self, package: str, as_of: dt.datetime | None = None) -> list[Release]:
        return [r for r in self._catalog.releases.of(package, as_of) if not r.refuses(self._python)]

    def under(self, *constraints: str) -> Request:
        return replace(self.bad, constraints=(*self.bad.constraints, *constraints))

    def attempt(self, move: Move, number: int = 0, *, later: bool = False) -> Attempt | None:
        request = self.under(*exactly(sorted(move.fixed.items())))
        prefer, as_of = tuple(sorted(move.base.items())), None if later else self.bad.as_of
        return self.build(replace(request, prefer=prefer, as_of=as_of), number)

    def build(self, request: Request, number: int = 0) -> Attempt | None:
        """Return None if the build requirements cannot be had under `request`."""
        chosen: list[Resolution] = []
        # A stored wheel only shows what this machine could build at some earlier time.
        terms = Terms(self._python, request, afresh=True, attempt=number, witness=chosen.append)
        wheel, error = Path(), None
        try:
            wheel = self._catalog.builds.wheel(self._source, terms)
        except Conflict:
            return None
        except Uninstallable as failure:
            error = failure
        # A setuptools that is older than the [project] table ignores it, and builds an empty wheel.
        if wheel.name.upper().startswith("UNKNOWN-"):
            return None
        if not error:
            name, version, *_ = wheel.name.split("-")
            self.built = f"{canonicalize_name(name)} {version}"
        pins = dict(pin for tools in reversed(chosen) for pin in tools.pins)
        if error and error.version:
            pins.setdefault(error.package, error.version)
        return Attempt(pins, error)

    def passes(self, request: Request) -> Probe | None:
        return self.passing(lambda: self.build(request))

    def good_end(self, bad: Probe, since: dt.datetime | None) -> Probe | None:
        """Go back until it builds, past no release that is known to be older than `since`."""
        return next(filter(None, map(self.passes, self._earlier(bad, since))), None)

    def _earlier(self, bad: Probe, since: dt.datetime | None) -> Iterator[Request]:
        news = {
            name: [
                release
                for release in self.published(name, self.bad.as_of)
                if release.version <= Version(version)
                and not (release.version.is_prerelease and release.version != Version(version))
                and not (since and release.uploaded and release.uploaded < since)
            ]
            for name, version in bad.pins.items()
        }
        dates = {r.uploaded for releases in news.values() for r in releases if r.uploaded}
        # Before its first release, a build requirement cannot be had at all.
        firsts = (self.published(name)[:1] for name in news)
        dates -= {release.uploaded for first in firsts for release in first}
        for date in growing_steps(sorted(dates, reverse=True)):
            yield replace(self.bad, as_of=date - dt.timedelta(seconds=1))
        for name, releases in news.items():
            # Dates do not tell these releases apart, as on an index that gives none.
            if not dates.intersection(release.uploaded for release in releases[-1:]):
                for release in growing_steps(releases[::-1]):
                    yield self.under(f"{name}<{release.version}")
