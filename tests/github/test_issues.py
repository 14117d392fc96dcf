"""Which issues open, speak and close, night after night."""

import datetime as dt

import pytest
from support.reports import ERROR, A, B, cause, cell, obstructed, report

from canary.model.findings import Code, Finding
from canary.model.outcome import SESSION, Failure, Status
from canary.model.report import Verdict

BREAK = (cell("2.0", A), cause())
FIXED = cell("2.1")
OPENED = [("open", 1)]
CLOSED = [("comment", 1), ("close", 1)]


def test_one_cause_has_one_issue_across_lanes_pythons_and_nights(night, github):
    everywhere = (
        *BREAK,
        cell("2.0", A, lane="latest"),
        # This Python has no 2.0, so its search ends at another release.
        cell("2.1", A, python="3.13.1"),
        cause("1.0", "2.1"),
    )
    assert night(*everywhere) == OPENED
    assert night(*everywhere) == []
    assert night(cell("2.0", A), cause("1.0.1", "2.0")) == []  # A backport came out.
    assert night(cell("2.0", A)) == []  # The search ran out of time.
    assert "broke 1 test" in github.issues[0]["body"]


def test_the_same_report_twice_writes_nothing(night, github):
    night(*BREAK)
    github.requests.clear()

    night.notify()

    assert github.writes == []


def test_a_second_break_has_its_own_issue_and_closes_alone(night):
    night(*BREAK)

    assert night(cell("3.0", A, B), cause(), cause("2.0", "3.0", B)) == [("open", 2)]
    assert night(cell("3.1", B), cause("2.0", "3.0", B)) == CLOSED


@pytest.mark.parametrize(
    "second",
    [cell("2.0", A, B), cell("2.0", A, error="ImportError: gone"), cell("1.0", A)],
    ids=["another test", "another error", "the good release"],
)
def test_a_second_break_that_has_no_blame_does_not_hide_in_the_first(night, second):
    night(*BREAK)

    assert night(second) == [("open", 2)]
    assert night(second) == []


def test_a_release_that_breaks_the_import_has_one_issue(night):
    broken = cell("2.0", "tests/test_app.py", tests={})

    assert night(broken, cause("1.0", "2.0", A, B)) == OPENED
    assert night(broken) == []
    assert night(FIXED) == CLOSED


def test_unblamed_failures_have_one_issue_which_gains_the_blame(night, github):
    assert night(cell("2.0", A, error="TypeError: at 0x1f, attempt 1")) == OPENED
    assert night(cell("2.0", A, error="TypeError: at 0x2e, attempt 2")) == []
    assert night(*BREAK) == [("comment", 1)]
    assert github.issues[0]["title"].startswith("dep 2.0 broke")


def test_two_causes_found_late_part_the_failures_between_them(night):
    night(cell("3.0", A, B))

    assert night(cell("3.0", A, B), cause(), cause("2.0", "3.0", B)) == [
        ("comment", 1),
        ("open", 2),
    ]
    assert night(cell("3.1", B), cause("2.0", "3.0", B)) == CLOSED


def test_cases_of_one_test_are_told_apart_unless_their_ids_change(night):
    def cases(*names):
        return {f"{A}[{name}]": Status.PASSED for name in names}

    assert night(cell("2.0", f"{A}[x]", f"{B}[0.51]", tests=cases("y"))) == OPENED
    assert night(cell("2.0", f"{A}[x]", f"{B}[0.27]", tests=cases("y"))) == []
    fixed = cell("2.0", f"{A}[y]", tests={**cases("x"), f"{B}[0.93]": Status.PASSED})
    assert night(fixed) == [("open", 2), *CLOSED]


def test_news_is_told_once(night, github):
    night(cell("2.0", A, lane="latest"), cause())
    worse = (cell("2.0", A, B), cause("1.0", "2.0", A, B, fixed_in="2.1"))

    assert night(*worse) == [("comment", 1)]
    assert night(*worse) == []
    assert github.comments[1] == [
        f"It now also breaks `{B}`\n\ndep 2.1 fixes it.\n\nIt now also shows in fresh."
    ]


@pytest.mark.parametrize(
    "parts",
    [
        pytest.param([cell("2.1", tests={A: Status.SKIPPED, B: Status.PASSED})], id="skipped"),
        pytest.param([cell("2.1", tests={A: Status.XFAILED, B: Status.PASSED})], id="xfailed"),
        pytest.param([cell("2.1", tests={B: Status.PASSED})], id="not collected"),
        pytest.param([cell("1.0", lane="pinned")], id="another lane"),
        pytest.param([cell("2.1", python="3.12.1")], id="another Python"),
        pytest.param([obstructed()], id="outage"),
        pytest.param(
            [cell("1.0", also=[Finding(Code.VERSION_NOT_TESTED, "held back")])], id="held back"
        ),
        pytest.param([cell("2.0", cached=True)], id="stored under the pins that failed"),
        pytest.param([cell("2.0", flaky=(Failure(A, ERROR),))], id="flaky"),
        pytest.param([cell("1.0", verdict=Verdict.KNOWN), cause(known="soon")], id="known"),
    ],
)
def test_only_a_real_pass_closes(night, parts):
    night(*BREAK)

    assert night(*parts) == []
    assert night(FIXED) == CLOSED


def test_a_lane_that_was_kept_from_the_bad_release_closes_nothing(night):
    night(cell("2.0", A, lane="latest"), cause())
    held = "dep 2.0 was not tested; it is held back at 1.0: plugin 1.1 requires dep<2"

    assert night(cell("1.0", lane="latest", also=[Finding(Code.HELD_BACK, held, "dep")])) == []


def test_a_stored_pass_closes_once_the_bad_release_is_yanked(night):
    night(*BREAK)

    assert night(cell("1.0", cached=True)) == CLOSED


def test_it_has_to_pass_wherever_it_failed(night):
    night(*BREAK, cell("2.0", A, lane="latest"))

    assert night(cell("1.0"), obstructed(lane="latest")) == []
    assert night(cell("1.0"), cell("2.1", lane="latest")) == CLOSED


@pytest.mark.parametrize(
    "rest",
    [
        Finding(Code.MISSING_SHARD, "no report from shard 2 of 2", lane="shards"),
        obstructed(lane="matrix"),
        obstructed(lane="matrix", upstreams={"dep": "2.0"}),
        cell("2.0", "tests/test_app.py", lane="matrix", tests={}, error="ImportError: gone"),
    ],
)
def test_an_old_release_of_the_matrix_does_not_speak_for_a_new_one(night, rest):
    old = cell("1.0", lane="matrix")
    night(old, cell("2.0", A, lane="matrix"), cause())

    assert ("close", 1) not in night(old, rest)
    assert ("close", 1) in night(old, cell("2.0", lane="matrix"))


def test_a_hang_at_exit_is_over_only_when_the_process_ends_well(night):
    hang = (
        cell("2.0", SESSION, error="timed out"),
        cause("1.0", "2.0", SESSION, error="timed out"),
    )

    assert night(*hang) == OPENED
    assert night(hang[0]) == []
    assert night(FIXED) == CLOSED


def test_a_late_older_run_changes_nothing(night):
    night(*BREAK)
    night(*BREAK, after=2)
    assert night(FIXED, after=-1) == []

    assert night(FIXED, after=3) == CLOSED
    assert night(*BREAK, after=-1) == []


def test_a_look_at_the_past_closes_nothing(night):
    night(*BREAK)

    assert night(cell("1.0"), about={"as_of": dt.datetime(2020, 1, 1, tzinfo=dt.UTC)}) == []


def test_running_an_old_commit_again_closes_nothing(night, github):
    night(cell("1.0"))
    night(*BREAK)
    github.runs[-1]["id"] = 99

    assert night(FIXED) == []


def test_a_run_on_another_branch_changes_nothing(night):
    night(*BREAK)

    assert night(cell("2.1", B), branch="try-a-fix") == []


def test_workflows_leave_each_other_s_issues_alone(night):
    night(obstructed(Verdict.NOTHING_RAN, lane="live"), workflow="live.yml")

    assert night(*BREAK) == [("open", 2)]
    assert night(cell(lane="live"), workflow="live.yml") == CLOSED


def test_a_cause_that_returns_reopens_its_issue(night):
    night(*BREAK)
    night(FIXED)

    assert night(*BREAK) == [("comment", 1), ("reopen", 1)]


def test_a_test_that_fails_anew_for_no_known_reason_gets_a_new_issue(night):
    night(cell("2.0", A))
    night(FIXED)

    assert night(cell("3.0", A)) == [("open", 2)]


def test_an_issue_closed_by_hand_reopens_only_if_a_later_run_still_fails(night, github):
    night(*BREAK)
    github.close_issue(1, days_ago=night.days_ago - 1.5)

    assert night(*BREAK) == []
    assert night(*BREAK) == [("comment", 1), ("reopen", 1)]


def test_an_issue_reopened_by_hand_is_not_closed_again(night, github):
    night(*BREAK)
    night(FIXED)
    github.issues[0].update(state="open", state_reason="reopened", closed_at=None)

    assert night(FIXED) == []


@pytest.mark.parametrize("reason", ["not_planned", "duplicate"])
def test_a_dismissed_cause_stays_closed_and_hides_nothing_else(night, github, reason):
    night(*BREAK)
    github.close_issue(1, reason, days_ago=night.days_ago)

    for parts in (BREAK, BREAK[:1], [FIXED], BREAK):
        assert night(*parts) == []
    assert night(cell("2.0", A, B), cause()) == [("open", 2)]


def test_flaky_tests_and_known_causes_alert_nobody(night):
    assert night(cell(verdict=Verdict.FLAKY, flaky=(Failure(A, ERROR),))) == []
    assert night(cell("2.0", A), about={"unsteady": (A,)}) == []
    assert night(cell("2.0", verdict=Verdict.KNOWN), cause(known="soon")) == []


@pytest.mark.parametrize(
    "outage",
    [[obstructed()], [cell(), Finding(Code.MISSING_SHARD, "one is missing", lane="shards")]],
)
def test_an_outage_is_reported_only_once_it_lasts(night, github, outage):
    for parts in (outage, [cell()], outage, outage):
        assert night(*parts) == []

    assert night(*outage) == OPENED
    assert night(*outage) == []
    assert github.issues[0]["title"] == "canary.yml cannot reach a verdict"
    assert night(cell()) == CLOSED


def test_an_outage_is_measured_in_time_and_not_in_runs(night):
    for _ in range(4):
        assert night(obstructed(), after=0.02) == []

    assert night(obstructed(), after=7) == OPENED


def test_red_nights_do_not_make_one_outage_a_long_one(night):
    for _ in range(3):
        night(*BREAK)

    assert [night(obstructed()) for _ in range(3)] == [[], [], [("open", 2)]]


def test_a_dismissed_doubt_hides_no_other(night, github):
    idle = obstructed(Verdict.NOTHING_RAN, "every test was skipped", lane="lowest")
    assert night(cell(), idle) == OPENED
    github.close_issue(1, "not_planned", days_ago=night.days_ago)

    for parts in ([cell()], [cell()], [obstructed()]):
        assert night(*parts, idle) == []
    assert night(obstructed(Verdict.NOTHING_RAN), idle) == [("open", 2)]


@pytest.mark.parametrize("content", [None, b'{"format": 1, "sta'])
def test_a_run_without_a_report_is_reported_at_once(night, github, content):
    night(*BREAK)
    night.path.write_bytes(content) if content else night.path.unlink()

    assert night.notify() == [("open", 2)]
    assert night.notify() == []
    assert github.issues[1]["title"] == "canary.yml ended without a report"
    night.path.write_bytes(report(*BREAK, days_ago=-1).to_json())
    assert night.notify() == [("comment", 2), ("close", 2)]


def test_an_unpublished_version_stays_reported_while_the_index_serves_the_old_one(night):
    branch, old = cell(), cell(lane="published", subject="app 0.9")

    assert (
        night(branch, old, Finding(Code.UNPUBLISHED, "app 1.0 is overdue", lane="release"))
        == OPENED
    )
    assert night(branch, obstructed(lane="published")) == []
    assert night(branch, old) == []
    assert night(branch, cell(lane="published")) == CLOSED


@pytest.mark.parametrize("files", [1, 3000])
def test_any_number_of_failures_fits_one_issue(night, files):
    tests = [f"tests/test_{n % files}.py::test_{n}" for n in range(3000)]
    red = cell("2.0", *tests, error="TypeError: " + "é" * 200, output="x" * 16_000)
    passing = dict.fromkeys(tests, Status.PASSED)

    assert night(red) == OPENED
    assert night(cell("2.0", tests[-1], tests=passing)) == []
    assert night(cell("2.1", tests=passing)) == CLOSED


@pytest.mark.parametrize("only_changed", [False, True])
def test_the_issue_of_a_test_that_never_passes_closes_once_it_fails_as_before(
    night, github, only_changed
):
    before = f"{ERROR.partition(':')[0]}: set DEP_API_KEY"
    assert night(cell("2.0", A), cause(error_before=before, only_changed=only_changed)) == OPENED
    assert night(cell("2.1", A)) == []

    assert set(CLOSED) <= set(night(cell("2.2", A, error=before)))
    assert "got as far as before" in github.comments[1][0]


def test_a_python_has_an_issue_until_the_tests_pass_on_it(night, github):
    python = cause("3.12.8", "3.13.1", package="python")

    assert night(cell(python="3.12.8"), cell("1.0", A, python="3.13.1"), python) == OPENED
    assert github.issues[0]["title"].startswith("Python 3.13.1 broke 1 test")
    assert night(cell(python="3.12.8")) == []
    assert night(cell(python="3.12.8"), cell(python="3.13.2")) == CLOSED
