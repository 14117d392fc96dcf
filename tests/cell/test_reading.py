"""From the agent's events, and how the process ended, to an outcome."""

from collections import defaultdict
from pathlib import Path

import pytest

from canary._util.masking import Mask
from canary.cell import reading
from canary.model.outcome import COMMAND, SESSION, Kind, Phase, Status

pytestmark = pytest.mark.pure

SITE, PROJECT = Path("/env/site"), Path("/cell/project")
SCENE = reading.Scene(
    cell=PROJECT.parent,
    project=PROJECT,
    environment=SITE.parent,
    site=SITE,
    subject="app",
    installed={"app": "1.0", "dep": "2.0"},
    entries={"app": frozenset({"app"}), "dep": frozenset({"dep"})},
    requires={},
    sources={"app": "src/app"},
    watched={"app": "app", "dep": "dep"},
    mask=Mask(["hunter2-secret"]),
)
A, B = "t.py::a", "t.py::b"
COLLECTED = {"event": "collected", "tests": [A, B]}
FINISHED = {"event": "finished", "status": 0, "only_collected": False}
RUNNER = {"event": "runner"}


def result(test, status, phase="call", **fields):
    return {"event": "result", "test": test, "status": status, "phase": phase, **fields}


def read(*events, status=0, log="", is_pytest=True, now=SCENE.installed):
    grouped = defaultdict(list)
    for event in events:
        grouped[event["event"]].append(event)
    return reading.read(
        SCENE, grouped, is_pytest=is_pytest, status=status, timeout=5, log=log, installed_now=now
    )


def test_results_keep_their_reasons():
    skip = result(B, "skipped", "setup", error="Skipped: later")

    outcome = read(COLLECTED, result(A, "passed"), skip, FINISHED)

    assert outcome.passed
    assert (outcome.tests, outcome.skips) == ({A: Status.PASSED, B: Status.SKIPPED}, {B: "later"})


def test_a_failure_is_masked_and_placed_in_the_users_files():
    frames = [(str(PROJECT / "t.py"), 1), (str(SITE / "app/a.py"), 2), (str(SITE / "dep/b.py"), 3)]
    failed = result(A, "failed", "teardown", error="KeyError: hunter2-secret", frames=frames)

    outcome = read(COLLECTED, result(A, "passed"), failed, result(B, "passed"), FINISHED, status=1)

    [failure] = outcome.failures
    assert outcome.tests[A] is Status.FAILED
    assert (failure.error, failure.where) == ("KeyError: ***", "src/app/a.py:2")
    assert failure.packages == ("dep", "app")


@pytest.mark.parametrize(
    ("status", "kind"), [(None, Kind.TIMEOUT), (-11, Kind.CRASH), (0, Kind.CRASH)]
)
def test_a_sudden_end_fails_the_test_that_was_running(status, kind):
    outcome = read(COLLECTED, result(A, "passed"), {"event": "started", "test": B}, status=status)

    assert [(failure.test, failure.kind) for failure in outcome.failures] == [(B, kind)]


@pytest.mark.parametrize(("tests", "status"), [([A], 0), ([A, B], 1)], ids=["early", "status"])
def test_passes_do_not_outweigh_how_the_session_ended(tests, status):
    outcome = read(COLLECTED, *(result(test, "passed") for test in tests), FINISHED, status=status)

    assert [failure.test for failure in outcome.failures] == [SESSION]


@pytest.mark.parametrize(("module", "fails"), [("dep", True), ("absent", False)])
def test_importorskip_of_what_is_installed_is_a_failure(module, fails):
    skip = result("t.py", "skipped", "collect", error=f"could not import '{module}': no")

    outcome = read(skip, FINISHED, status=5)

    assert (bool(outcome.failures), outcome.phase) == (fails, Phase.COLLECT)


def test_a_test_that_a_plugin_ran_again_is_flaky():
    again = result(A, "rerun", error="OSError")

    outcome = read(COLLECTED, again, result(A, "passed"), result(B, "passed"), FINISHED)

    assert (outcome.passed, [failure.test for failure in outcome.flaky]) == (True, [A])


@pytest.mark.parametrize(
    ("events", "has_run"),
    [
        ([], True),
        ([RUNNER], False),
        ([RUNNER, result(A, "skipped"), result(B, "xfailed")], False),
        ([RUNNER, result(A, "skipped", "subtest"), result(A, "passed")], True),
        ([RUNNER, result(A, "passed"), RUNNER, result(A, "skipped")], True),
    ],
)
def test_a_command_that_starts_a_test_runner_has_to_run_a_test(events, has_run):
    outcome = read(*events, is_pytest=False, log="Ran 0 tests in 0.0s\n\nOK")

    assert (outcome.passed, outcome.failures) == (has_run, ())


def test_a_commands_error_is_its_last_traceback():
    log = f'Traceback (most recent call last):\n  File "{SITE / "app/a.py"}", line 7\nx.Gone: no\n'

    [failure] = read(status=1, log=log, is_pytest=False).failures

    assert (failure.test, failure.error, failure.where) == (COMMAND, "Gone: no", "src/app/a.py:7")


def test_other_code_than_the_pins_name_is_a_doubt():
    stray = {"package": "dep", "version": "1.0", "file": "/elsewhere/dep.py"}
    witness = {"event": "witness", "python": "python", "own": True, "imports": [stray]}

    imported = read(witness, is_pytest=False)
    replaced = read(is_pytest=False, now={"app": "1.0", "dep": "3.0"})

    assert imported.doubts == ("dep 1.0 was imported from /elsewhere/dep.py, not dep 2.0",)
    assert replaced.doubts == ("dep 2.0 was replaced by 3.0 while the tests ran",)
