"""Properties of the verdict, over generated outcomes."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from canary.config.settings import Settings
from canary.model.findings import Light
from canary.model.outcome import Failure, Outcome, Status
from canary.model.verdict import judge

pytestmark = pytest.mark.pure

TESTS = [f"test_{file}.py::test_{name}" for file in "ab" for name in "xy"]


def outcome(tests):
    failures = tuple(Failure(test, "error") for test in tests if tests[test] is Status.FAILED)
    skips = {test: "reason" for test in tests if tests[test] is Status.SKIPPED}
    return Outcome(tuple(tests), tests, failures, skips=skips)


outcomes = st.dictionaries(st.sampled_from(TESTS), st.sampled_from(Status)).map(outcome)


@given(st.lists(outcomes, min_size=1, max_size=2), st.none() | outcomes)
def test_green_takes_one_whole_clean_run_that_lost_no_test(attempts, control):
    judgement = judge(attempts, control, Settings())

    if judgement.verdict.light is Light.GREEN:
        tests = judgement.outcome.tests
        assert Status.FAILED not in tests.values()
        assert {Status.PASSED, Status.XPASSED} & set(tests.values())
        for test, status in control.tests.items() if control else ():
            assert status is not Status.PASSED or tests.get(test) not in (None, Status.SKIPPED)


@given(outcomes, outcomes)
def test_a_test_that_failed_is_flaky_only_if_it_then_passed(first, second):
    judgement = judge([first, second], None, Settings())

    assert {*judgement.failures, *judgement.flaky} == set(first.failures)
    for failure in judgement.flaky:
        assert second.tests[failure.test] in (Status.PASSED, Status.XPASSED)


@given(outcomes)
def test_nothing_is_new_next_to_an_equal_control(same):
    assert all(failure.in_control for failure in judge([same], same, Settings()).failures)
