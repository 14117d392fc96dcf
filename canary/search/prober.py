"""Trying versions on behalf of a search, and reading each trial as an answer to its question."""

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from canary._util import threads
from canary.cell.trials import Trials, may_be_a_clash
from canary.model.cell import Setup
from canary.model.evidence import Trial
from canary.model.outcome import Failure, Kind, Outcome
from canary.model.pins import Request
from canary.model.sameness import gist
from canary.search import suspects
from canary.search.boundary import Probe
from canary.search.culprits import Move
from canary.search.span import Span

# The failure, True for a pass, or None if the outcome does not tell.
Reading = Callable[[Outcome], Failure | bool | None]
# Past this, a wider search saves hardly a round.
_WIDEST = 7


def _identity(pins: Mapping[str, str]) -> frozenset[tuple[str, str]]:
    return frozenset(pins.items())


class Prober:
    """Runs `setup` under pins in or near a span."""

    def __init__(
        self, trials: Trials, span: Span, setup: Setup, reading: Reading, *, resumable: bool = False
    ) -> None:
        self.trials, self.span, self.setup, self.reading = trials, span, setup, reading
        self.width = min(trials.scheduler.jobs, _WIDEST)
        self._resumable = resumable
        self._trials: dict[object, Trial] = {}
        # Outcomes that outvoted a stray first one.
        self._corrections: dict[object, Outcome] = {}
        self._spent_attempts = 0
        # So that a search which is cut short can say how far it got.
        self.history: dict[object, Probe] = {}
        # Whether the same pins were read as a pass and as a failure.
        self.has_wavered = False
        self._is_alone = False

    def attempt(self, request: Request) -> Trial:
        return self.trials.attempt(self.setup, request, **self.how)

    @property
    def how(self) -> dict[str, bool]:
        """What to tell the scheduler. A stored failure may stem from a clash."""
        return {"alone": self._is_alone, "resumable": self._resumable and not self._is_alone}

    def may_clash(self, failures: Iterable[Failure | bool | None]) -> bool:
        """Whether a cell beside it may be behind one of these. A hang is too dear to check."""
        errors = [f for f in failures if isinstance(f, Failure) and f.kind is not Kind.TIMEOUT]
        return self.width > 1 and may_be_a_clash(errors)

    def go_alone(self) -> None:
        """Run one cell at a time from now, as the tests may share a port or a file."""
        self._is_alone, self.has_wavered, self.width = True, True, 1

    def near(self, fixed: Mapping[str, str], base: Trial | None = None) -> Trial:
        """Try these versions, with the others as at the bad end unless something forces them."""
        move = Move(fixed, (base or self.span.bad).pins)
        return self.attempt(self.span.request(move, bounded=False))

    def read(self, trial: Trial) -> Probe | None:
        pins = trial.pins
        key = _identity(pins)
        trial = replace(trial, outcome=self._corrections.get(key, trial.outcome))
        answer = self.reading(trial.outcome)
        if not answer:
            return None
        probe = Probe(pins)
        if isinstance(answer, Failure):
            clues = (answer, suspects.source_of(answer.where, self.setup), pins)
            probe = Probe(
                pins, gist(answer.error), suspects.suspects(*clues), suspects.hunches(*clues)
            )
        self.has_wavered |= self.history.get(key, probe).passed != probe.passed
        self._trials[key], self.history[key] = trial, probe
        return probe

    def trial(self, probe: Probe) -> Trial:
        return self._trials[_identity(probe.pins)]

    def failure(self, probe: Probe) -> Failure:
        failure = self.reading(self.trial(probe).outcome)
        assert isinstance(failure, Failure)
        return failure

    def repeat(self, probes: Sequence[Probe], times: int) -> list[bool]:
        """Whether each does the same again in new cells. If not, the majority counts."""
        attempts = range(self._spent_attempts + 1, self._spent_attempts + times + 1)

        def rerun(job: tuple[Probe, int]) -> Outcome:
            trial, number = self.trial(job[0]), job[1]
            is_doubted = number == attempts[-1] and self.may_clash([self.reading(trial.outcome)])
            return self.trials.again(trial, number, alone=self._is_alone or is_doubted)

        outcomes = iter(threads.each(rerun, itertools.product(probes, attempts)))
        steady = []
        for probe in probes:
            reruns = [next(outcomes) for _ in attempts]
            expected = bool if probe.passed else Failure
            dissent = [o for o in reruns if not isinstance(self.reading(o), expected)]
            runs = (self.trial(probe).outcome, *dissent)
            if dissent and self.may_clash(map(self.reading, runs)):
                self.go_alone()
            elif 2 * len(dissent) > times + 1:
                self._corrections[_identity(probe.pins)] = dissent[0]
            steady.append(not dissent)
        self._spent_attempts += 0 if all(steady) else times
        return steady
