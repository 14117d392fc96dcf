"""Pull requests warn when the scheduled canary has stopped."""

import pytest

from canary.cli import main


@pytest.fixture
def check(github, monkeypatch, capsys):
    def run():
        for name, value in github.start_run("pinned.yml", event="pull_request").items():
            monkeypatch.setenv(name, value)
        assert main(["notify", "--check-schedule", "canary.yml"]) == 0
        output = capsys.readouterr().out
        return output.rpartition("::")[2] if output.startswith("::warning ") else None

    return run


def test_a_new_or_running_schedule_needs_no_warning(github, check):
    github.add_workflow("canary.yml")
    assert check() is None

    github.add_workflow("canary.yml", days_ago=90)
    github.start_run(days_ago=7)
    assert check() is None


def test_a_disabled_schedule(github, check):
    github.add_workflow("canary.yml", "disabled_inactivity")

    assert "disabled after 60 idle days. `gh workflow enable canary.yml`" in check()


def test_a_run_by_hand_does_not_hide_a_stopped_schedule(github, check):
    github.start_run(days_ago=9)
    github.start_run(event="workflow_dispatch")

    assert "has not run on its schedule since" in check()


def test_it_says_when_it_cannot_tell(github, check):
    assert "no such workflow" in check()

    github.permissions = {}
    assert "Cannot tell whether canary.yml runs" in check()
