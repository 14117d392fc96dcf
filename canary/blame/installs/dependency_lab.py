"""Installing the subject with many releases of its dependencies, as far as one step."""

import contextlib
import datetime as dt
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from canary._util.errors import Conflict, Uninstallable
from canary.blame.installs.lab import Attempt, InstallLab, growing_steps
from canary.blame.one_test import Tell
from canary.cell.trials import Trials
from canary.model.cell import Setup
from canary.model.outcome import Outcome, Phase
from canary.model.pins import Package, Request, Resolution, name_of
from canary.model.requests import admitting, declared, pinning
from canary.packages.builds import source_of
from canary.packages.catalog import preferring_wheels
from canary.packages.sources import Source
from canary.project.requirements import exact_version
from canary.resolve.releases import Release
from canary.search.boundary import Probe
from canary.search.culprits import Move, Pins


class DependencyLab(InstallLab):
    """Installs as far as the step at which `failed` stopped.

    Of the builds it makes only the one that failed, so that a second fault hides no answer.
    """

    def __init__(
        self, trials: Trials, setup: Setup, bad: Request, failed: Outcome, width: int, tell: Tell
    ) -> None:
        super().__init__(width, tell)
        self._trials, self._catalog, self.bad, self.phase = (
            trials,
            trials.catalog,
            bad,
            failed.phase,
        )
        # The package that does not build.
        self.unbuilt = next(iter(failed.failures[0].packages), "")
        is_for_users = self.phase is not Phase.INSTALL
        self._setup = replace(setup, test_requirements=()) if is_for_users else setup

    def describe(self, error: Uninstallable) -> str:
        return self.phase  # The words of a conflict change with every pin.

    def published(self, package: str, as_of: dt.datetime | None = None) -> list[Release]:
        """A release that drops this Python can only be at fault for a conflict."""
        releases = self._catalog.releases.of(package, as_of)
        python = self._setup.python
        return [r for r in releases if self.phase is Phase.RESOLVE or not r.refuses(python)]

    def attempt(self, move: Move, number: int = 0, *, later: bool = False) -> Attempt | None:
        request = replace(self.bad, prefer=tuple(sorted(move.base.items())))
        request = replace(request, as_of=None) if later else request
        found = self.install(pinning(self._setup, request, move.fixed), number)
        if found and found.error and not found.pins:
            return replace(found, pins=self._with_unbuilt({**move.base, **move.fixed}, found.error))
        return found

    def install(self, request: Request, number: int = 0) -> Attempt | None:
        """Return None if it fails at an earlier step. It has no pins if it does not resolve."""
        pins: Pins = {}
        try:
            resolution = self._resolve(request)
            pins = {n: v for n, v in resolution.pins if n != self._setup.subject.name}
            self._go_on(request, resolution, number)
        except Uninstallable as error:
            is_the_question = error.phase == self.phase and error.package == self.unbuilt
            return Attempt(pins, error) if is_the_question else None
        return Attempt(pins)

    def _resolve(self, request: Request) -> Resolution:
        resolve = partial(self._catalog.resolve, self._setup)
        return preferring_wheels(request, resolve, lambda error: error.package == self.unbuilt)[0]

    def _go_on(self, request: Request, resolution: Resolution, number: int) -> None:
        python, package = self._setup.python, resolution.package(self.unbuilt)
        if package and (source := source_of(resolution, package.name)):
            terms = self._catalog.terms(self._setup, self.bad, package)
            self._catalog.builds.build(package, source, replace(terms, afresh=True, attempt=number))
        elif self.phase is Phase.INSTALL:
            cell = preferring_wheels(request, partial(self._catalog.cell, self._setup))[0]
            with self._trials.scheduler.runner.venvs.holding(python, cell.resolution, private=True):
                pass

    def source(self, error: Uninstallable) -> tuple[Package, Source] | None:
        """Find what does not build, also where uv cannot resolve without building it."""
        alone, python = (f"{error.package}=={error.version}",), self._setup.python
        try:
            resolution = self._resolve(self.bad)
        except Uninstallable:
            if not error.version:
                return None
            resolution = self._catalog.resolver.solve(python, alone, Request(), deps=False)
        package, source = resolution.package(self.unbuilt), source_of(resolution, self.unbuilt)
        return (package, source) if package and source else None

    def _with_unbuilt(self, pins: Pins, error: Uninstallable) -> Pins:
        return {**pins, error.package: error.version} if error.version else pins

    def bad_end(self, failed: Attempt, good: Probe) -> Probe:
        """Where the resolver gave no pins, take the newest that each package may have."""
        assert failed.error
        pins = failed.pins or self._with_unbuilt(
            {n: v for n, old in good.pins.items() if (v := self._newest(n, old))}, failed.error
        )
        return self.read(Move({}, pins), replace(failed, pins=pins))

    def _newest(self, name: str, otherwise: str) -> str | None:
        """Return None for a package that comes from an address."""
        lines = (*self.bad.constraints, *self.bad.direct)
        bounds = [Requirement(line) for line in lines if name_of(line) == name]
        if name not in map(name_of, self.bad.lifted):
            bounds.append(declared(self._setup, name))
        if any(bound.url for bound in bounds):
            return None
        allowed = SpecifierSet(",".join(str(bound.specifier) for bound in bounds))
        is_pinned = any(map(exact_version, bounds))
        releases = self.published(name, None if name in self.bad.undated else self.bad.as_of)
        versions = allowed.filter(r.version for r in releases if is_pinned or not r.yanked)
        return str(max(versions, default=otherwise))

    def passes(self, request: Request) -> Probe | None:
        """Return the probe for `request`, if it passes. The subject's bounds give way to pins."""
        pins = ((name_of(line), exact_version(Requirement(line))) for line in request.constraints)
        request = admitting(self._setup, request, ((n, v) for n, v in pins if v))
        request = replace(request, build_constraints=self.bad.build_constraints)
        return self.passing(lambda: self.install(request))

    def with_earlier_release(self, error: Uninstallable) -> Probe | None:
        """Go back through the releases of the package that does not build."""
        if not error.version:
            return None
        earlier = [
            release
            for release in reversed(self.published(self.unbuilt, self.bad.as_of))
            if release.version < Version(error.version)
            and not (release.yanked or release.version.is_prerelease)
        ]
        # Steps that grow could leap over the only releases that have a wheel.
        with_wheel = [release for release in earlier if release.has_wheel(self._setup.python)]
        steps = {release.version for release in (*growing_steps(earlier), *with_wheel[:1])}
        for version in sorted(steps, reverse=True):
            probe = self.ask(Move({self.unbuilt: str(version)}, {}))
            if probe and probe.passed and self.unbuilt in probe.pins:
                return probe
        return None

    def guesses(self, failed: Attempt) -> Iterator[Request]:
        """List requests that may install, for when no control does."""
        if self.phase is Phase.RESOLVE:
            # An earlier date only leaves fewer releases, and brings none back that was yanked.
            for name, bound in self._setup.subject.dependencies(self._setup.python).items():
                gone = (r.version for r in self.published(name, self.bad.as_of) if r.yanked)
                if version := max(bound.specifier.filter(gone), default=None):
                    yield pinning(self._setup, self.bad, {name: str(version)})
            return
        if self.unbuilt:
            yield Request(as_of=self.bad.as_of, wheels_only=(self.unbuilt,))
            return
        releases = (r for name in failed.pins for r in self.published(name, self.bad.as_of))
        for date in growing_steps(sorted({r.uploaded for r in releases if r.uploaded})[::-1]):
            yield Request(as_of=date - dt.timedelta(seconds=1))

    def is_capped_by_another(self, probe: Probe, package: str) -> bool:
        """Tell whether a bound of some package rules out the probe's release of `package`."""
        error = self.error(probe)
        for cap in error.caps if isinstance(error, Conflict) else ():
            with contextlib.suppress(ValueError):
                bound = SpecifierSet(cap.bound)
                if cap.package == package and not bound.contains(probe.pins[package], True):
                    return True
        return False
