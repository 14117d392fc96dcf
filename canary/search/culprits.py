"""Finding which of the packages that moved broke a test.

The search works from the bad end, where users are. It finds a set of holds, packages kept at older
versions, under which the test passes. Then it lets go of each hold that is not needed and raises
each other one to its last good release, until nothing changes. What remains are the causes. A
package that breaks only beside another's old version drops out once that one has been raised.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from canary.search.bisection import narrow
from canary.search.boundary import Boundary, Probe, find_boundary, passes

Pins = Mapping[str, str]
_SHORTCUT_ROUNDS = 3
_MOST_PASSES = 8


@dataclass(frozen=True)
class Move:
    """These versions exactly, and the others as in `base` unless something forces them."""

    fixed: Pins
    base: Pins


class Lab(Protocol):
    # How many probes run at once.
    width: int

    def probe(self, moves: Sequence[Move]) -> list[Probe | None]:
        """None where the move cannot be installed or the test gave no result."""

    def probe_gently(self, move: Move, package: str, forced: Sequence[str]) -> Probe | None:
        """A pass with the packages that `package` forces along at earlier versions, if any."""

    def releases(self, package: str, good: str, bad: str) -> list[str]:
        """From one version to the other, with both."""


@dataclass(frozen=True)
class Culprit:
    boundary: Boundary
    # The other packages that have to be new too for this release to fail.
    partners: Pins = field(default_factory=dict)


@dataclass(frozen=True)
class Findings:
    culprits: tuple[Culprit, ...] = ()
    # Holding each of these before its boundary repairs the bad end.
    holds: tuple[Boundary, ...] = ()


def _differences(before: Pins, after: Pins) -> list[str]:
    return [name for name in after if before.get(name) != after[name]]


class _Search:
    def __init__(self, lab: Lab, good: Probe, bad: Probe, hints: Mapping[str, Sequence[str]]):
        self._lab, self._good, self._bad, self._hints = lab, good, bad, hints
        self._moved = [name for name in _differences(good.pins, bad.pins) if name in good.pins]
        self._suspects = [*bad.suspects, *hints]
        if set(self._suspects).isdisjoint(self._moved):
            self._suspects += bad.hunches

    def _probe(self, fixed: Pins, base: Pins | None = None) -> Probe | None:
        return self._lab.probe([Move(fixed, base or self._bad.pins)])[0]

    def _by_suspicion(self, names: Sequence[str]) -> list[str]:
        return [name for name in dict.fromkeys([*self._suspects, *names]) if name in names]

    def first_holds(self) -> dict[str, str]:
        """What the tracebacks name, if holding that back is enough. Otherwise all that moved."""
        holds: dict[str, str] = {}
        for _ in range(_SHORTCUT_ROUNDS):
            named = [name for name in self._suspects if name in self._moved and name not in holds]
            holds.update((name, self._good.pins[name]) for name in named)
            found = self._probe(holds) if named else None
            if found is None:
                break
            if found.passed:
                return holds
            self._suspects += (*found.suspects, *found.hunches)
        return {name: self._good.pins[name] for name in self._moved}

    def fewest(self, holds: Pins) -> dict[str, str]:
        """Let go of as many as possible, the least suspected first."""
        needed: dict[str, str] = {}
        undecided = self._by_suspicion(list(holds))[::-1]

        def pass_without(counts: list[int]) -> list[bool | None]:
            moves = [{**needed, **{n: holds[n] for n in undecided[count:]}} for count in counts]
            found = self._lab.probe([Move(fixed, self._bad.pins) for fixed in moves])
            return list(map(passes, found))

        while undecided and not pass_without([len(undecided)])[0]:
            free, stuck = narrow(0, len(undecided), pass_without, self._lab.width)
            needed.update((name, holds[name]) for name in undecided[free:stuck])
            undecided = undecided[stuck:]
        return needed

    def boundary(self, name: str, others: Move, good: Probe, bad: Probe) -> Boundary:
        def probe(versions: list[str]) -> list[Probe | None]:
            moves = [Move({**others.fixed, name: version}, others.base) for version in versions]
            # Under some pins the package is not installed at all, which says nothing about it.
            return [p if p and name in p.pins else None for p in self._lab.probe(moves)]

        versions = self._lab.releases(name, good.pins[name], bad.pins[name])
        hints = self._hints.get(name, ())
        return find_boundary(name, versions, (good, bad), probe, self._lab.width, hints)

    def raised(
        self, name: str, holds: Pins, earlier: Boundary | None
    ) -> tuple[dict[str, str], Boundary | None]:
        """The holds with this one as high as it goes, and the boundary that stops it."""
        others = {other: version for other, version in holds.items() if other != name}
        good, bad = self._lab.probe([Move(holds, self._bad.pins), Move(others, self._bad.pins)])
        if bad and bad.passed:
            return others, None
        if not (good and bad and good.passed) or good.pins.get(name) == bad.pins.get(name):
            return dict(holds), None
        if name not in good.pins or name not in bad.pins:
            return dict(holds), None

        found = None
        if earlier and earlier.last_good == holds[name]:
            again = self._probe({**others, name: earlier.first_bad})
            found = replace(earlier, good=good, bad=again) if again and again.error else None
        found = found or self.boundary(name, Move(others, self._bad.pins), good, bad)

        # The first bad release may only have let another package move. Keep those where they were.
        step = Move({**others, name: found.first_bad}, {**self._bad.pins, **found.good.pins})
        alone = self._lab.probe([step])[0] or found.bad
        forced = [other for other in _differences(found.good.pins, alone.pins) if other != name]
        if not alone.passed and forced:
            alone = self._lab.probe_gently(step, name, forced) or alone
        if alone.passed:
            behind = (n for n in _differences(found.bad.pins, alone.pins) if n in self._bad.pins)
            return {**step.fixed, **{other: alone.pins[other] for other in behind}}, None
        return {**others, name: found.last_good}, replace(found, bad=alone)

    def holds(self) -> list[Boundary]:
        holds = self.first_holds()
        boundaries: dict[str, Boundary | None] = {}
        for _ in range(_MOST_PASSES):
            before = holds = self.fewest(holds)
            for name in self._by_suspicion(list(before)):
                holds, boundaries[name] = self.raised(name, holds, boundaries.get(name))
            if holds == before:
                return [
                    found for name in self._by_suspicion(list(holds)) if (found := boundaries[name])
                ]
        return []

    def culprits(self, found: Boundary) -> list[Culprit]:
        """A release that passes among the good end's packages is only half of the cause."""
        name = found.package
        among_old = self._probe({name: found.first_bad}, self._good.pins)
        if not (among_old and among_old.passed and name in among_old.pins):
            return [Culprit(found)]
        if found.changes:
            # That failure is of our own making, by holding it back. Look for the one that stands.
            end = self._probe({name: self._bad.pins[name]}, self._good.pins)
            if end and end.error == found.changes[-1].error:
                return [Culprit(self.boundary(name, Move({}, self._good.pins), among_old, end))]
        pair = [found, *_Search(self._lab, among_old, found.bad, self._hints).holds()]
        return [
            Culprit(one, {other.package: other.first_bad for other in pair if other is not one})
            for one in pair
        ]


def find_culprits(
    lab: Lab, good: Probe, bad: Probe, hints: Mapping[str, Sequence[str]] | None = None
) -> Findings:
    """`hints` are packages to suspect, each with releases to try first."""
    search = _Search(lab, good, bad, hints or {})
    holds = search.holds()
    return Findings(tuple(c for found in holds for c in search.culprits(found)), tuple(holds))
