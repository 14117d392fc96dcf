"""The lab behind a search: it turns moves into cells, between a good trial and a bad one."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import replace

from packaging.version import Version

from canary import verdict
from canary.blame.answers import Answers, pins_of, version_of
from canary.engine import Engine, Trial
from canary.errors import NotApplicable, Uninstallable
from canary.lanes import era
from canary.lanes.requests import admitting
from canary.outcome import Failure, Outcome
from canary.resolve.resolver import Request, exactly
from canary.search.culprits import Move
from canary.search.releases import Probe

_LEAST_PATIENCE = 60


class Span:
    """What lies between two trials."""

    def __init__(self, good: Trial, bad: Trial) -> None:
        self.good, self.bad = good, bad
        self.setup = bad.cell.setup
        self.ends = pins_of(good), pins_of(bad)
        self._urls = {
            (package.name, version_of(package)): package.pin
            for trial in (good, bad)
            for package in trial.cell.resolution.packages
            if package.url
        }

    def request(self, move: Move, *, bounded: bool = True) -> Request:
        good, bad = self.ends
        versions = {**move.base, **move.fixed}
        from_url = {pin[0]: self._urls[pin] for pin in versions.items() if pin in self._urls}
        indexed = {name: v for name, v in versions.items() if name not in from_url}
        fixed = sorted(pin for pin in move.fixed.items() if pin[0] in indexed)
        constraints = [*exactly(fixed), *from_url.values()]
        # Left free, the resolver would get around a conflict with some ancient release.
        for name in sorted((good.keys() & bad.keys() & indexed.keys()) - move.fixed.keys()):
            low, high = sorted((Version(good[name]), Version(bad[name])))
            constraints += [f"{name}>={low.public},<={high.public}"] if bounded else []
        as_of = self.bad.request.as_of
        request = Request(
            overrides=self.bad.request.overrides,
            constraints=tuple(constraints),
            prefer=tuple(sorted(indexed.items())),
            as_of=as_of,
            undated=tuple(sorted({*good, *bad, *versions})) if as_of else (),
            at_once=True,
            uncapped=(*self.good.cell.resolution.uncapped, *self.bad.cell.resolution.uncapped),
        )
        return admitting(self.setup, request, [*good.items(), *bad.items(), *move.fixed.items()])


class Laboratory:
    """Answers for one test. It runs among `selection`, so labs with one selection share cells."""

    def __init__(
        self,
        engine: Engine,
        span: Span,
        test: str,
        selection: tuple[str, ...],
        tell: Callable[[Move, Probe | None], None],
    ) -> None:
        self._engine, self._span, self._tell = engine, span, tell
        self.test, self.width = test, engine.search_width
        # A probe that hangs must not take the whole search with it. The limit is part of a cell's
        # key, so it moves in coarse steps, or a search could not resume.
        patience = _LEAST_PATIENCE
        while patience < 5 * span.good.outcome.seconds:
            patience *= 4
        settings = span.setup.settings
        settings = replace(settings, timeout=min(settings.timeout, patience))
        self.setup = replace(span.setup, settings=settings, selection=selection)
        self._control = verdict.restricted(span.good.outcome, test, selection)
        self.answers = Answers(engine, self._reading)

    def _reading(self, outcome: Outcome) -> Failure | bool | None:
        return verdict.result_of(self.test, outcome, self._control, self.setup.settings)

    def ends(self) -> list[Probe | None]:
        def end(trial: Trial) -> Probe | None:
            if self.setup.selection:
                cell = replace(trial.cell, setup=self.setup)
                trial = replace(
                    trial, cell=cell, outcome=self._engine.cells.run(cell, resumable=True)
                )
            else:
                trial = replace(trial, cell=replace(trial.cell, setup=self.setup))
            return self.answers.read(trial)

        return self._engine.each(end, [self._span.good, self._span.bad])

    def _run(self, request: Request) -> Probe | None:
        setup = self.setup
        with contextlib.suppress(Uninstallable):
            trial = self._engine.attempt(setup, request, resumable=True)
            if self._reading(trial.outcome) is None and len(setup.selection) > 1:
                # Another test crashed before this one's turn.
                alone = replace(setup, selection=(self.test,))
                trial = self._engine.attempt(alone, request, resumable=True)
            return self.answers.read(trial)
        return None

    def _probe(self, move: Move) -> Probe | None:
        probe = self._run(self._span.request(move))
        if probe is None:
            probe = self._run(self._span.request(move, bounded=False))
            # Outside the two ends' versions, a new kind of failure may be of our own making.
            standing = self.answers.history.get(frozenset(self._span.ends[1].items()))
            if probe and probe.error and probe.error != (standing and standing.error):
                probe = None
        self._tell(move, probe)
        return probe

    def probe(self, moves: Sequence[Move]) -> list[Probe | None]:
        return self._engine.each(self._probe, moves)

    def probe_later(self, move: Move) -> Probe | None:
        """For a release that is newer than the bad end."""
        request = self._span.request(move, bounded=False)
        as_of = self._engine.project.configuration.settings().as_of
        probe = self._run(replace(request, as_of=as_of, undated=request.undated if as_of else ()))
        self._tell(move, probe)
        return probe

    def probe_gently(self, move: Move, package: str, forced: Sequence[str]) -> Probe | None:
        request = self._span.request(move)
        others = tuple(pin for pin in request.prefer if pin[0] not in forced)
        requests = [replace(request, prefer=others, direct=tuple(forced), lowest=True)]
        with contextlib.suppress(NotApplicable, Uninstallable):
            release = self._engine.resolve(self.setup, request).package(package)
            companions = era.companions(self._engine, self.setup, release) if release else {}
            older = (pin for pin in companions.items() if pin[0] in forced)
            requests.insert(0, replace(request, prefer=(*others, *older)))
        return next((probe for probe in map(self._run, requests) if probe and probe.passed), None)

    def releases(self, package: str, good: str, bad: str) -> list[str]:
        """Yanked ones too: a break that was yanked may live on in the next release."""
        low, high = sorted((Version(good), Version(bad)))
        between = [
            str(release.version)
            for release in self._engine.releases.of(package)
            if low < release.version < high
            and (not release.version.is_prerelease or Version(bad).is_prerelease)
            and not release.refuses(self.setup.python)
        ]
        return [good, *(between if Version(good) == low else between[::-1]), bad]
