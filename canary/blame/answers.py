"""Reading trials as answers to one question, and checking that an answer repeats."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from packaging.version import Version

from canary.engine import Engine, Trial
from canary.outcome import Failure, Outcome, signature
from canary.resolve.resolver import Package
from canary.search.releases import Probe

# The failure, True for a pass, or None if the outcome does not tell.
Reading = Callable[[Outcome], Failure | bool | None]


def version_of(package: Package) -> str:
    """A branch often has the version of its last release, so it is told apart by its commit."""
    if not package.url:
        return package.version
    commit = package.content if (package.content or "").isalnum() else None
    return f"{Version(package.version).public}+{(commit or 'url')[:7]}"


def pins_of(trial: Trial) -> dict[str, str]:
    subject = trial.cell.setup.subject.name
    return {p.name: version_of(p) for p in trial.cell.resolution.packages if p.name != subject}


def _named(text: str, installed: Iterable[str]) -> tuple[str, ...]:
    words = {word.replace("_", "-") for word in re.findall(r"\w+", text.lower())}
    return tuple(name for name in installed if name in words)


def _suspects(failure: Failure, installed: Iterable[str]) -> tuple[str, ...]:
    """The packages that the error names, then the innermost of its traceback."""
    return tuple(dict.fromkeys([*_named(failure.error, installed), *failure.packages[:3]]))


def _gist(failure: Failure) -> str:
    """Without the exception's class, which upstreams rename while the failure stays the same."""
    return signature(re.sub(r"^\w+: ", "", failure.error))


def _identity(pins: Mapping[str, str]) -> frozenset[tuple[str, str]]:
    return frozenset(pins.items())


class Answers:
    def __init__(self, engine: Engine, reading: Reading) -> None:
        self._engine = engine
        self._reading = reading
        self._trials: dict[object, Trial] = {}
        # Outcomes that outvoted a stray first one.
        self._corrections: dict[object, Outcome] = {}
        self._spent_attempts = 0
        # So that a search which is cut short can say how far it got.
        self.history: dict[object, Probe] = {}
        # Whether the same pins were read as a pass and as a failure.
        self.has_wavered = False

    def read(self, trial: Trial | None) -> Probe | None:
        if trial is None:
            return None
        pins = pins_of(trial)
        key = _identity(pins)
        trial = replace(trial, outcome=self._corrections.get(key, trial.outcome))
        answer = None if trial.outcome.doubts else self._reading(trial.outcome)
        if not answer:
            return None
        probe = Probe(pins)
        if isinstance(answer, Failure):
            place = f"{answer.test} {answer.where}"
            hunches = _named(f"{place} {place.replace('_', ' ')}", pins)
            probe = Probe(pins, _gist(answer), _suspects(answer, pins), hunches)
        self.has_wavered |= self.history.get(key, probe).passed != probe.passed
        self._trials[key], self.history[key] = trial, probe
        return probe

    def trial(self, probe: Probe) -> Trial:
        return self._trials[_identity(probe.pins)]

    def failure(self, probe: Probe) -> Failure:
        failure = self._reading(self.trial(probe).outcome)
        assert isinstance(failure, Failure)
        return failure

    def repeat(self, probes: Sequence[Probe], times: int) -> list[bool]:
        """Whether each does the same again in new cells. If not, the majority counts."""
        attempts = range(self._spent_attempts + 1, self._spent_attempts + times + 1)
        jobs = [(self.trial(probe).cell, attempt) for probe in probes for attempt in attempts]
        outcomes = iter(self._engine.each(lambda job: self._engine.cells.run(*job), jobs))
        steady = []
        for probe in probes:
            reruns = [next(outcomes) for _ in attempts]
            expected = bool if probe.passed else Failure
            dissent = [o for o in reruns if not isinstance(self._reading(o), expected)]
            if 2 * len(dissent) > times + 1:
                self._corrections[_identity(probe.pins)] = dissent[0]
            steady.append(not dissent)
        self._spent_attempts += 0 if all(steady) else times
        return steady
