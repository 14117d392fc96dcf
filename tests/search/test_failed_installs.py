"""Properties of the search for a failed install, over generated release histories."""

import random
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.version import Version

from canary._util.errors import BuildFailed, Trouble
from canary.blame.installs.lab import Attempt, InstallLab, NoCause, growing_steps
from canary.resolve.releases import File, Release
from canary.search.culprits import Move

pytestmark = pytest.mark.pure

randoms = st.integers(0, 10**6).map(random.Random)
widths = st.integers(1, 4)


class Tools(InstallLab):
    """Build requirements whose releases are numbered from 0, and those that break the build."""

    def __init__(self, rng, width, culprits=1):
        super().__init__(width, lambda *_: None)
        self.sizes = {f"p{number}": rng.randint(8, 60) for number in range(rng.randint(3, 12))}
        names = rng.sample(list(self.sizes), culprits)
        firsts = {name: rng.randrange(1, self.sizes[name]) for name in names}
        self.broken = {name: range(first, self.sizes[name]) for name, first in firsts.items()}
        self.expected = {name: (first - 1, first) for name, first in firsts.items()}
        # Releases that conflict with something, and those that the index fails to serve.
        self.conflicting, self.unserved = set(), set()
        self.attempts, self._lock = 0, threading.Lock()

    def published(self, package, as_of=None):
        return [Release(Version(str(n)), (File("sdist"),)) for n in range(self.sizes[package])]

    def fault(self, pins):
        return next((name for name, bad in self.broken.items() if int(pins[name]) in bad), None)

    def attempt(self, move, number=0, *, later=False):
        pins = {**move.base, **move.fixed}
        if self.unserved & pins.items():
            raise Trouble("the index is down")
        if self.conflicting & pins.items():
            return None
        with self._lock:
            self.attempts += 1
            fault = self.fault(pins)
        return Attempt(pins, BuildFailed(fault) if fault else None)

    def boundaries(self, **standing):
        newest = {name: str(standing.get(name, size - 1)) for name, size in self.sizes.items()}
        good, bad = (self.ask(Move({}, pins)) for pins in (dict.fromkeys(newest, "0"), newest))
        try:
            return [culprit.boundary for culprit in self.search(good, bad).culprits]
        except NoCause:
            return []

    def found(self):
        return {b.package: (int(b.last_good), int(b.first_bad)) for b in self.boundaries()}


@given(randoms, widths, st.integers(1, 3))
def test_every_release_that_breaks_the_install_is_found_and_no_other(rng, width, count):
    tools = Tools(rng, width, count)

    assert tools.found() == tools.expected


@given(randoms, widths, st.sampled_from(["conflicting", "unserved"]))
def test_releases_that_give_no_answer_widen_the_range_and_are_never_named(rng, width, kind):
    tools = Tools(rng, width)
    [(culprit, (low, high))] = tools.expected.items()
    gaps = set(rng.sample(range(1, tools.sizes[culprit] - 1), 5))
    setattr(tools, kind, {(culprit, str(number)) for number in gaps})
    while low in gaps:
        low -= 1
    while high in gaps:
        high += 1

    assert tools.found() == {culprit: (low, high)}


class BreakingMachine(Tools):
    """From some attempt on, every build fails."""

    def fault(self, pins):
        return "the disk" if self.attempts > self.lasts else super().fault(pins)


@given(randoms, widths, st.integers(2, 40))
def test_a_machine_that_breaks_during_the_search_leads_to_no_false_cause(rng, width, lasts):
    tools = BreakingMachine(rng, width)
    tools.lasts = lasts

    assert tools.found() in (tools.expected, {})


class Outage(Tools):
    """Builds fail for a while after the good end's, and no release is at fault."""

    def fault(self, pins):
        return "the network" if 1 < self.attempts <= self.lasts else None


@given(randoms, widths, st.integers(2, 40))
def test_an_outage_that_passes_is_blamed_on_no_release(rng, width, lasts):
    tools = Outage(rng, width)
    tools.lasts = lasts

    assert tools.found() == {}


@given(randoms, widths)
def test_the_release_that_mends_the_install_is_found(rng, width):
    tools = Tools(rng, width)
    [culprit] = tools.expected
    first, mended = sorted(rng.sample(range(1, tools.sizes[culprit]), 2))
    tools.broken[culprit], standing = range(first, mended), rng.randrange(first, mended)

    [found] = tools.boundaries(**{culprit: standing})

    assert tools.later(found, str(standing), None) == (str(mended), None)


@given(st.integers(1, 5000))
def test_going_back_takes_few_steps_from_the_nearest_to_the_farthest(size):
    steps = list(growing_steps(range(size)))

    assert (steps[0], steps[-1]) == (0, size - 1)
    assert steps == sorted(set(steps))
    assert len(steps) <= size.bit_length() + 1
