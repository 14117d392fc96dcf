"""How far a search got that found no cause. What it leaves out must be innocent."""

import itertools
from typing import NamedTuple

from canary._util.words import listed
from canary.blame.one_test import OneTest
from canary.search.boundary import Boundary, Probe


class _Pair(NamedTuple):
    good: Probe
    bad: Probe

    @property
    def differing(self) -> list[str]:
        """Those that came or went too, as either may be what breaks."""
        before, after = self.good.pins, self.bad.pins
        return [name for name in {**after, **before} if before.get(name) != after.get(name)]


def _as_boundary(lab: OneTest, pair: _Pair) -> Boundary | None:
    (good, bad), names = pair, pair.differing
    if len(names) != 1 or not (names[0] in good.pins and names[0] in bad.pins):
        return None
    between = lab.releases(names[0], good.pins[names[0]], bad.pins[names[0]])[1:-1]
    return Boundary(names[0], good, bad, tuple(between))


def _closest(lab: OneTest) -> _Pair | None:
    """Find the pass and the failure that differ least. Another error may have another cause."""
    probes = list(lab.history.values())
    pairs = (
        _Pair(good, bad)
        for good, bad in itertools.product(probes, probes)
        if good.passed and bad.error == lab.standing
    )

    def distance(pair: _Pair) -> tuple[int, int]:
        boundary = _as_boundary(lab, pair)
        return len(pair.differing), len(boundary.untested) if boundary else 0

    return None if lab.has_wavered else min(pairs, key=distance, default=None)


def lead(lab: OneTest) -> Boundary | None:
    """Return the range of one package's releases that holds the cause, if it came to that."""
    pair = _closest(lab)
    return _as_boundary(lab, pair) if pair else None


def narrowed(lab: OneTest) -> str:
    """Return the end of a sentence that names the packages which are left."""
    if not (pair := _closest(lab)) or not pair.differing:
        return ""
    before, after = pair.good.pins, pair.bad.pins
    moves = [f"{n} {before.get(n, 'absent')} -> {after.get(n, 'absent')}" for n in pair.differing]
    return f"; it lies among {listed(moves)}"
