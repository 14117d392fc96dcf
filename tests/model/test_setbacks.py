"""Which of two failures got further, and the search over histories in which the control fails."""

import pytest
from hypothesis import given
from search.test_search import World, new_world, plant, randoms, widths
from support.reports import A, B, cause

from canary.config.settings import Settings
from canary.model.outcome import Failure, Outcome, Shift, Stage, Status, Trail
from canary.model.report import merged
from canary.model.sameness import gist
from canary.model.setbacks import Measure
from canary.model.stops import Stop, shift
from canary.search.boundary import Probe

pytestmark = pytest.mark.pure

TEST = "test_a.py::test_a"
NO_KEY = "OpenAIError: set the OPENAI_API_KEY environment variable"
GONE = "AttributeError: module 'dep' has no attribute 'api_key'"


def stop(error, *lines, stage=Stage.CALL):
    failure = Failure(TEST, error)
    trail = Trail(stage, tuple(("test_a.py", line) for line in lines))
    outcome = Outcome(tests={TEST: Status.FAILED}, failures=(failure,), trails={TEST: trail})
    return Stop(failure, outcome)


@pytest.mark.parametrize(
    ("now", "then", "expected"),
    [
        (stop(GONE, 3), stop(NO_KEY, 4), Shift.EARLIER),
        (stop(GONE, 4), stop(NO_KEY, 4, 20), Shift.EARLIER),
        (stop("ValueError: bad", 4), stop(NO_KEY, 4), Shift.EARLIER),
        (stop("ValueError: bad", 9, stage=Stage.SETUP), stop(NO_KEY, 4), Shift.EARLIER),
        (stop("AssertionError", 3), stop("AssertionError", 4), Shift.EARLIER),
        (stop(NO_KEY, 4), stop(GONE, 4), Shift.FURTHER),
        (stop("ValueError: bad", 5), stop(NO_KEY, 4), Shift.FURTHER),
        (stop(NO_KEY, 3), stop("KeyError: 'GITHUB_TOKEN'", 4), Shift.NO_ACCESS),
        (stop(NO_KEY, 3), stop("ValueError: bad", 4), Shift.NO_ACCESS),
        (stop("OSError: port 5123 at 12:00:01", 4), stop("OSError: port 80 at 9:30:00", 4), None),
        (stop("Error: job a1f9 failed", 4), stop("JobError: job 77c failed", 4), None),
        (stop("ValueError: warm", 4), stop("ValueError: cold", 4), Shift.OTHER),
        (stop("E: a", 2, stage=Stage.SETUP), stop("E: b", 8, stage=Stage.SETUP), Shift.OTHER),
    ],
)
def test_how_one_failure_differs_from_another(now, then, expected):
    assert shift(now, then) is expected


class Keyless(World):
    """No release passes. Each gets to the key, or past it, unless a rule stops it sooner."""

    def run(self, pins):
        broken = World.run(self, pins).error
        number = sum(map(int, pins.values()))
        wordings = [(NO_KEY, 4), (f"AuthenticationError: {number}", 3), ("ValueError: later", 5)]
        reached = stop(broken, 2) if broken else stop(*wordings[number % 3])
        measure = Measure(TEST, (), stop(NO_KEY, 4).outcome, Failure(TEST, "?"), Settings())
        answer = measure(reached.outcome)
        return Probe(pins, None if answer is True else gist(answer.error))


@given(randoms, widths)
def test_culprits_are_found_behind_a_control_whose_own_error_keeps_changing(rng, width):
    world = new_world(rng, width, Keyless)

    assert plant(world, rng, rng.randint(1, 3)) == world.found()


@pytest.mark.parametrize("order", [list, reversed])
def test_a_release_that_breaks_one_test_is_not_said_to_only_change_errors(order):
    changed = cause("1.0", "2.0", A, only_changed=True, reproduce="canary shell fresh")
    broke = cause("1.0", "2.0", B, reproduce="canary shell latest")

    [both] = merged(order([changed, broke]))

    assert (both.only_changed, set(both.tests)) == (False, {A, B})
