"""Putting one question about an install to many sets of versions."""

import datetime as dt
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from packaging.version import Version

from canary._util import threads
from canary._util.errors import Trouble, Uninstallable
from canary.blame.one_test import Tell
from canary.model.pins import is_downward
from canary.model.sameness import gist
from canary.resolve.releases import Release
from canary.search.bisection import narrow
from canary.search.boundary import Boundary, Probe
from canary.search.culprits import Findings, Move, Pins, find_culprits

T = TypeVar("T")
_RERUNS = 2


class NoCause(Exception):
    """Nothing can be blamed. The message says why."""


@dataclass(frozen=True)
class Attempt:
    pins: Pins
    error: Uninstallable | None = None


def growing_steps(items: Sequence[T]) -> Iterator[T]:
    """Yield the first, the second, the fourth, the eighth and so on, and the last."""
    place = 1
    while place < len(items):
        yield items[place - 1]
        place *= 2
    yield from items[-1:]


def _identity(probe: Probe) -> object:
    return frozenset(probe.pins.items()), probe.error


class InstallLab(ABC):
    """A lab for the search in which a pass is an install that gets past one step."""

    def __init__(self, width: int, tell: Tell) -> None:
        self.width, self._tell = width, tell
        self._seen: dict[object, tuple[Move, Attempt]] = {}
        # The last thing that kept a probe from an answer and was no package's fault.
        self._trouble: Trouble | OSError | None = None

    @abstractmethod
    def attempt(self, move: Move, number: int = 0, *, later: bool = False) -> Attempt | None:
        """Return None if it fails before the question comes up.

        Each `number` is an attempt of its own. With `later`, the bad end's date does not hold.
        """

    @abstractmethod
    def published(self, package: str, as_of: dt.datetime | None = None) -> list[Release]:
        """List the releases that are worth trying, in version order."""

    def describe(self, error: Uninstallable) -> str:
        """Return what two failures share if they are the same."""
        return gist(str(error))

    def read(self, move: Move, attempt: Attempt) -> Probe:
        probe = Probe(attempt.pins, self.describe(attempt.error) if attempt.error else None)
        self._seen.setdefault(_identity(probe), (move, attempt))
        return probe

    def _undisturbed(self, work: Callable[[], Attempt | None]) -> Attempt | None:
        try:
            return work()
        except (Trouble, OSError) as error:
            self._trouble = error
            return None

    def ask(self, move: Move, number: int = 0, *, later: bool = False) -> Probe | None:
        attempt = self._undisturbed(lambda: self.attempt(move, number, later=later))
        probe = self.read(move, attempt) if attempt else None
        self._tell(move, probe)
        return probe

    def passing(self, work: Callable[[], Attempt | None]) -> Probe | None:
        """Return the probe for an attempt that is no move, if it passes."""
        attempt = self._undisturbed(work)
        return self.read(Move({}, attempt.pins), attempt) if attempt and not attempt.error else None

    def check_undisturbed(self) -> None:
        """Draw no conclusion from a search that the index or the machine got in the way of."""
        if self._trouble:
            raise NoCause(f"the search could not try everything: {self._trouble}")

    def error(self, probe: Probe) -> Uninstallable:
        error = self._seen[_identity(probe)][1].error
        assert error
        return error

    def probe(self, moves: Sequence[Move]) -> list[Probe | None]:
        return threads.each(self.ask, moves)

    def probe_gently(self, move: Move, package: str, forced: Sequence[str]) -> Probe | None:
        return None

    def releases(self, package: str, good: str, bad: str) -> list[str]:
        low, high = sorted((Version(good), Version(bad)))
        between = [
            str(release.version)
            for release in self.published(package)
            if low < release.version < high
            and (not release.version.is_prerelease or Version(bad).is_prerelease)
        ]
        return [good, *(between if Version(good) == low else between[::-1]), bad]

    def search(self, good: Probe, bad: Probe, suspects: Sequence[str] = ()) -> Findings:
        """Find the releases, and see both sides of each do the same again with its exact pin."""
        findings = find_culprits(self, good, bad, dict.fromkeys(suspects, ()))
        boundaries = (culprit.boundary for culprit in findings.culprits)
        sides = [(found.package, side) for found in boundaries for side in (found.good, found.bad)]
        # One round after the other, so that no outage covers just the bad sides.
        for number in range(1, _RERUNS + 1):
            if not all(threads.each(partial(self._repeats, number), sides)):
                raise NoCause("the same versions did not give the same result twice")
        return findings

    def _repeats(self, number: int, which: tuple[str, Probe]) -> bool:
        package, side = which
        move = self._seen[_identity(side)][0]
        again = self.ask(Move({**move.fixed, package: side.pins[package]}, move.base), number)
        return again is not None and again.error == side.error

    def later(
        self, found: Boundary, standing: str, as_of: dt.datetime | None
    ) -> tuple[str | None, str | None]:
        """Find the release that mends it, or else the newest that is known to have it."""
        if is_downward(found.last_good, found.first_bad):
            return None, None
        versions = [standing] + [
            str(release.version)
            for release in self.published(found.package, as_of)
            if release.version > Version(standing)
            and not (release.yanked or release.version.is_prerelease)
        ]
        held = self._seen[_identity(found.good)][0].fixed

        def still_fails(place: int) -> bool | None:
            move = Move({**held, found.package: versions[place]}, found.good.pins)
            probe = self.ask(move, later=True)
            return not probe.passed if probe and found.package in probe.pins else None

        last = len(versions) - 1
        newest_fails = still_fails(last) if last else True
        if newest_fails is False:
            mended = narrow(0, last, lambda places: threads.each(still_fails, places), self.width)
            return versions[mended[1]], None
        return None, versions[last] if newest_fails else standing
