"""Probing for one test. It runs among a selection, so probers with one selection share cells."""

import contextlib
import datetime as dt
from collections.abc import Callable, Sequence
from dataclasses import replace

from packaging.version import Version

from canary._util import threads
from canary._util.errors import NotApplicable, Uninstallable
from canary.cell.trials import Trials
from canary.model.evidence import Trial
from canary.model.outcome import Failure, Outcome
from canary.model.pins import Request, is_downward
from canary.model.sameness import gist
from canary.model.setbacks import Measure
from canary.search import own_time
from canary.search.boundary import Probe
from canary.search.culprits import Move
from canary.search.prober import Prober
from canary.search.span import Span

Tell = Callable[[Move, Probe | None], None]
_LEAST_PATIENCE = 60


class OneTest(Prober):
    def __init__(
        self,
        trials: Trials,
        span: Span,
        test: str,
        standing: Failure,
        selection: tuple[str, ...],
        tell: Tell,
    ) -> None:
        self.test, self._tell = test, tell
        # The gist of the error at the bad end.
        self.standing = gist(standing.error)
        # The errors that have been seen without another cell running.
        self._genuine = {self.standing}
        # A probe that hangs must not take the whole search with it. The limit is part of a cell's
        # key, so it moves in coarse steps, or a search could not resume.
        patience = _LEAST_PATIENCE
        while patience < 5 * span.good.outcome.seconds:
            patience *= 4
        settings = span.setup.settings
        settings = replace(settings, timeout=min(settings.timeout, patience))
        self.measure = Measure(test, selection, span.good.outcome, standing, settings)
        setup = replace(span.setup, settings=settings, selection=selection)
        super().__init__(trials, span, setup, self.measure, resumable=True)

    def ends(self) -> tuple[Probe, Probe] | None:
        """Return the good and the bad end, if they are that for this selection too."""

        def end(trial: Trial) -> Probe | None:
            cell = replace(trial.cell, setup=self.setup)
            if self.setup.selection == trial.cell.setup.selection:
                return self.read(replace(trial, cell=cell))
            return self._read_soundly(self.trials.run(trial.request, cell, **self.how))

        good, bad = threads.each(end, [self.span.good, self.span.bad])
        if not (good and good.passed and bad and bad.error is not None):
            return None
        self.standing = bad.error
        return good, bad

    def _read_soundly(self, trial: Trial) -> Probe | None:
        """Read a trial, after making sure that a new error is not a clash with another cell."""
        answer = self.reading(trial.outcome)
        error = gist(answer.error) if isinstance(answer, Failure) else self.standing
        if error not in self._genuine and (self.may_clash([answer]) or self.how["alone"]):
            trial = self.trials.run(trial.request, trial.cell, alone=True)
            again = self.reading(trial.outcome)
            if isinstance(again, Failure) and gist(again.error) == error:
                self._genuine.add(error)
            else:
                self.go_alone()
        probe = self.read(trial)
        if probe and probe.passed and self.measure.result(trial.outcome) is not True:
            return replace(probe, only_as_far=True)
        return probe

    def _run(self, request: Request) -> Probe | None:
        trial = self.attempt(request)
        is_cut_off = trial.outcome.was_installed and self.reading(trial.outcome) is None
        if is_cut_off and len(self.setup.selection) > 1:  # Another test crashed before its turn.
            alone = replace(self.setup, selection=(self.test,))
            trial = self.trials.attempt(alone, request, **self.how)
        return self._read_soundly(trial)

    def _is_new_error(self, probe: Probe | None) -> bool:
        return probe is not None and probe.error not in (None, self.standing)

    def _probe(self, move: Move) -> Probe | None:
        # A package that is held back brings the dependencies that it had.
        move = Move(move.fixed, {**self.span.dropped, **move.base})
        probe = self._run(self.span.request(move))
        if probe is None:
            probe = self._run(self.span.request(move, bounded=False))
            # Outside the two ends' versions, a new kind of failure may be of our own making.
            probe = None if self._is_new_error(probe) else probe
        elif self._is_new_error(probe):
            # So may one that points at a package which neither end has.
            strangers = probe.pins.keys() - self.span.good.pins.keys() - self.span.bad.pins.keys()
            probe = probe if strangers.isdisjoint(probe.suspects) else None
        self._tell(move, probe)
        return probe

    def twice(self, selection: tuple[str, ...], probe: Probe) -> tuple[Outcome, Outcome]:
        """Return two runs of some tests under a probe's pins, using those that were made."""
        trial, evidence = self.trial(probe), self.trials.evidence
        ran = trial.cell.setup.selection
        if ran and not (selection and set(selection) <= set(ran)):
            cell = replace(trial.cell, setup=replace(self.span.setup, selection=selection))
            if seen := evidence.answer(cell):
                return seen.outcome, self.trials.scheduler.run(cell, 1, alone=self.how["alone"])
            trial = self.trials.run(trial.request, cell, **self.how)
        return trial.outcome, self.trials.again(trial, 1, alone=self.how["alone"])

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
        low, high = map(Version, (bad, good) if is_downward(good, bad) else (good, bad))
        between = [
            str(release.version)
            for release in self.trials.catalog.releases.of(package)
            # A branch with a number such as 0.0.0 comes after every release.
            if low < release.version
            and (release.version < high or high < low)
            and (not release.version.is_prerelease or Version(bad).is_prerelease)
            and not release.refuses(self.setup.python)
        ]
        return [good, *(between if Version(good) == low else between[::-1]), bad]
