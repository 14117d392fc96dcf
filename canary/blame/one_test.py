"""Probing for one test. It runs among a selection, so probers with one selection share cells."""

import contextlib
import datetime as dt
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from packaging.version import Version

from canary._util import threads
from canary._util.errors import NotApplicable, Uninstallable
from canary.cell.trials import Trials
from canary.model import verdict
from canary.model.evidence import Trial
from canary.model.pins import Request
from canary.search import own_time
from canary.search.boundary import Probe
from canary.search.culprits import Move
from canary.search.prober import Prober
from canary.search.span import Span

Tell = Callable[[Move, Probe | None], None]
_LEAST_PATIENCE = 60


class OneTest(Prober):
    def __init__(
        self, trials: Trials, span: Span, test: str, selection: tuple[str, ...], tell: Tell
    ) -> None:
        self.test, self._tell = test, tell
        # A probe that hangs must not take the whole search with it. The limit is part of a cell's
        # key, so it moves in coarse steps, or a search could not resume.
        patience = _LEAST_PATIENCE
        while patience < 5 * span.good.outcome.seconds:
            patience *= 4
        settings = span.setup.settings
        settings = replace(settings, timeout=min(settings.timeout, patience))
        control = verdict.restricted(span.good.outcome, test, selection)
        reading = partial(verdict.result_of, test, control=control, settings=settings)
        setup = replace(span.setup, settings=settings, selection=selection)
        super().__init__(trials, span, setup, reading, resumable=True)

    def ends(self) -> list[Probe | None]:
        def end(trial: Trial) -> Probe | None:
            cell = replace(trial.cell, setup=self.setup)
            if self.setup.selection:
                return self.read(self.trials.run(trial.request, cell, resumable=True))
            return self.read(replace(trial, cell=cell))

        return threads.each(end, [self.span.good, self.span.bad])

    def _run(self, request: Request) -> Probe | None:
        trial = self.attempt(request)
        is_cut_off = trial.outcome.was_installed and self.reading(trial.outcome) is None
        if is_cut_off and len(self.setup.selection) > 1:  # Another test crashed before its turn.
            alone = replace(self.setup, selection=(self.test,))
            trial = self.trials.attempt(alone, request, resumable=True)
        return self.read(trial)

    def _probe(self, move: Move) -> Probe | None:
        probe = self._run(self.span.request(move))
        if probe is None:
            probe = self._run(self.span.request(move, bounded=False))
            # Outside the two ends' versions, a new kind of failure may be of our own making.
            standing = self.history.get(frozenset(self.span.bad.pins.items()))
            if probe and probe.error and probe.error != (standing and standing.error):
                probe = None
        self._tell(move, probe)
        return probe

    def probe(self, moves: Sequence[Move]) -> list[Probe | None]:
        return threads.each(self._probe, moves)

    def probe_later(self, move: Move, as_of: dt.datetime | None) -> Probe | None:
        """For a release that is newer than the bad end."""
        request = self.span.request(move, bounded=False)
        probe = self._run(replace(request, as_of=as_of, undated=request.undated if as_of else ()))
        self._tell(move, probe)
        return probe

    def probe_gently(self, move: Move, package: str, forced: Sequence[str]) -> Probe | None:
        request = self.span.request(move)
        others = tuple(pin for pin in request.prefer if pin[0] not in forced)
        requests = [replace(request, prefer=others, direct=tuple(forced), lowest=True)]
        with contextlib.suppress(NotApplicable, Uninstallable):
            release = self.trials.catalog.resolve(self.setup, request).package(package)
            companions = (
                own_time.companions(self.trials.catalog, self.setup, release) if release else {}
            )
            older = (pin for pin in companions.items() if pin[0] in forced)
            requests.insert(0, replace(request, prefer=(*others, *older)))
        return next((probe for probe in map(self._run, requests) if probe and probe.passed), None)

    def releases(self, package: str, good: str, bad: str) -> list[str]:
        """Yanked ones too: a break that was yanked may live on in the next release."""
        low, high = sorted((Version(good), Version(bad)))
        between = [
            str(release.version)
            for release in self.trials.catalog.releases.of(package)
            if low < release.version < high
            and (not release.version.is_prerelease or Version(bad).is_prerelease)
            and not release.refuses(self.setup.python)
        ]
        return [good, *(between if Version(good) == low else between[::-1]), bad]
