"""Properties of the search, over generated release histories."""

import math
import random
from dataclasses import dataclass, field

import pytest
from hypothesis import given
from hypothesis import strategies as st

from canary.search.boundary import Probe
from canary.search.confirming import confirmed
from canary.search.culprits import find_culprits
from canary.search.ranges import chart, edges

pytestmark = pytest.mark.pure

randoms = st.integers(0, 10**6).map(random.Random)
widths = st.integers(1, 4)


@dataclass
class World:
    """Packages whose releases are numbered from 0, and rules for when the test fails."""

    sizes: dict
    width: int = 1
    # Each is an error, and the range of releases of each package that together bring it on.
    rules: list = field(default_factory=list)
    uninstallable: set = field(default_factory=set)
    # (package, below, other, cap): the releases of package below `below` need other < cap.
    caps: list = field(default_factory=list)
    names_suspects: bool = False
    answers: dict = field(default_factory=dict)

    def breaks(self, error="error", **ranges):
        self.rules.append((error, ranges))

    def since(self, name, first):
        return range(first, self.sizes[name])

    def run(self, pins):
        for error, ranges in self.rules:
            if all(int(pins[name]) in releases for name, releases in ranges.items()):
                return Probe(pins, error, tuple(ranges) if self.names_suspects else ())
        return Probe(pins)

    def resolve(self, move):
        pins = {**move.base, **move.fixed}
        for name, below, other, cap in self.caps:
            if int(pins[name]) < below and int(pins[other]) >= cap:
                if {name, other} <= move.fixed.keys():
                    return None
                pins.update(
                    {name: str(self.sizes[name] - 1)}
                    if other in move.fixed
                    else {other: str(cap - 1)}
                )
        return None if self.uninstallable & set(pins.items()) else pins

    def probe(self, moves):
        found = map(self.resolve, moves)
        return [
            pins and self.answers.setdefault(frozenset(pins.items()), self.run(pins))
            for pins in found
        ]

    def probe_gently(self, move, package, forced):
        return None

    def releases(self, package, good, bad):
        return [str(number) for number in range(int(good), int(bad) + 1)]

    def search(self):
        good = Probe(dict.fromkeys(self.sizes, "0"))
        bad = World.run(self, {name: str(size - 1) for name, size in self.sizes.items()})
        assert not bad.passed
        self.answers.update({frozenset(end.pins.items()): end for end in (good, bad)})
        return find_culprits(self, good, bad)

    def found(self):
        boundaries = (culprit.boundary for culprit in self.search().culprits)
        return {b.package: (int(b.last_good), int(b.first_bad)) for b in boundaries}


def new_world(rng, width, kind=World, packages=30):
    sizes = {f"p{number}": rng.randint(8, 60) for number in range(rng.randint(5, packages))}
    return kind(sizes, width, names_suspects=rng.random() < 0.5)


def plant(world, rng, count):
    firsts = {
        name: rng.randrange(2, world.sizes[name]) for name in rng.sample(list(world.sizes), count)
    }
    for name, first in firsts.items():
        world.breaks(rng.choice([name, "the same error"]), **{name: world.since(name, first)})
    return {name: (first - 1, first) for name, first in firsts.items()}


@given(randoms, widths, st.integers(1, 4))
def test_every_culprit_is_found_and_no_other(rng, width, count):
    world = new_world(rng, width)

    assert plant(world, rng, count) == world.found()


@given(randoms)
def test_one_culprit_among_hundreds_takes_few_runs(rng):
    world = new_world(rng, 1, packages=300)
    plant(world, rng, 1)

    world.search()

    assert len(world.answers) <= math.log2(len(world.sizes)) + math.log2(60) + 10


@given(randoms, widths)
def test_two_releases_that_fail_only_together_are_both_named(rng, width):
    world = new_world(rng, width)
    firsts = {
        name: rng.randrange(1, world.sizes[name]) for name in rng.sample(list(world.sizes), 2)
    }
    world.breaks(**{name: world.since(name, first) for name, first in firsts.items()})

    findings = world.search()

    assert {c.boundary.package: int(c.boundary.first_bad) for c in findings.culprits} == firsts
    assert all(len(culprit.partners) == 1 for culprit in findings.culprits)
    assert len(findings.holds) == 1


@given(randoms, widths, st.integers(1, 3))
def test_a_failure_that_only_holding_a_culprit_back_creates_is_no_cause(rng, width, count):
    world = new_world(rng, width)
    expected = plant(world, rng, count)
    culprit = rng.choice(list(expected))
    decoy = rng.choice([name for name in world.sizes if name not in expected])
    too_old = range(rng.randint(1, expected[culprit][0]))
    world.breaks("decoy", **{culprit: too_old, decoy: world.since(decoy, rng.randint(1, 7))})

    assert world.found() == expected


@given(randoms, widths)
def test_a_package_that_only_lets_the_culprit_move_is_no_cause(rng, width):
    world = new_world(rng, width)
    [(culprit, (_, first))] = (expected := plant(world, rng, 1)).items()
    enabler = rng.choice([name for name in world.sizes if name != culprit])
    world.caps.append((enabler, rng.randint(1, 7), culprit, rng.randint(1, first)))

    assert world.found() == expected


@given(randoms, widths, st.booleans())
def test_an_earlier_break_that_was_mended_is_not_the_one(rng, width, same_error):
    world = World({"p": 60}, width)
    start = rng.randint(1, 30)
    mended = start + (rng.randint(1, 2) if same_error else rng.randint(1, 20))
    first = rng.randint(mended + 1, 59)
    world.breaks("standing", p=world.since("p", first))
    world.breaks("standing" if same_error else "mended", p=range(start, mended))

    assert world.found() == {"p": (first - 1, first)}


@given(randoms, widths)
def test_an_error_that_changes_inside_the_bad_range_is_one_cause(rng, width):
    world = World({"p": 60}, width)
    first, second = sorted(rng.sample(range(1, 60), 2))
    world.breaks("second", p=world.since("p", second))
    world.breaks("first", p=world.since("p", first))

    [culprit] = world.search().culprits

    assert culprit.boundary.first_bad == str(first)
    assert [change.pins["p"] for change in culprit.boundary.changes] == [str(second)]


@given(randoms, widths)
def test_releases_that_cannot_be_installed_widen_the_answer_and_never_shift_it(rng, width):
    world = new_world(rng, width)
    [(culprit, (low, high))] = plant(world, rng, 1).items()
    gaps = set(rng.sample(range(1, world.sizes[culprit] - 1), 5))
    world.uninstallable = {(culprit, str(number)) for number in gaps}
    while low in gaps:
        low -= 1
    while high in gaps:
        high += 1

    [found] = world.search().culprits

    assert (found.boundary.last_good, found.boundary.first_bad) == (str(low), str(high))
    assert found.boundary.untested == tuple(map(str, range(low + 1, high)))


class FlakyWorld(World):
    """Fails by chance as well."""

    def run(self, pins):
        return Probe(pins, "chance") if self.rng.random() < 0.1 else super().run(pins)

    def repeat(self, probes, times):
        steady = []
        for probe in probes:
            dissent = [
                p for p in (self.run(probe.pins) for _ in range(times)) if p.passed != probe.passed
            ]
            if 2 * len(dissent) > times + 1:
                self.answers[frozenset(probe.pins.items())] = dissent[0]
            steady.append(not dissent)
        return steady


def flaky_search(rng, width):
    """The causes that were planted, and those that were found."""
    world = new_world(rng, width, FlakyWorld)
    world.rng = rng
    expected = plant(world, rng, 1)

    def sides(findings):
        return [side for c in findings.culprits for side in (c.boundary.good, c.boundary.bad)]

    findings = confirmed(world, world.search, sides)
    boundaries = [culprit.boundary for culprit in findings.culprits] if findings else []
    return expected, {b.package: (int(b.last_good), int(b.first_bad)) for b in boundaries}


@pytest.mark.parametrize("width", [1, 2, 4])
def test_a_flaky_test_gives_the_right_cause_or_none_and_mostly_the_first(width):
    searches = [flaky_search(random.Random(seed), width) for seed in range(100)]

    assert all(found in (expected, {}) for expected, found in searches)
    assert sum(found == expected for expected, found in searches) >= 70


@given(randoms, widths)
def test_a_working_range_is_found_without_trying_every_release(rng, width):
    oldest, anchor, newest = sorted(rng.sample(range(1, 1999), 3))
    declared = range(rng.randint(0, anchor), rng.randint(anchor + 1, 2000))

    def probe(places):
        return [Probe({}, None if oldest <= place <= newest else "error") for place in places]

    results = chart(2000, declared, [anchor], probe, width=width, samples=5)

    assert edges(results) == [(oldest - 1, oldest), (newest, newest + 1)]
    assert len(results) < 60
