"""Getting on with GitHub: whose issues count, paging, limits and refusals."""

import time

import pytest
from support.github import BOT, Fault
from support.reports import A, cause, cell, report

from canary.cli import main
from canary.model.report import Shard

BREAK = (cell("2.0", A), cause())


@pytest.fixture
def waits(monkeypatch):
    seconds = []
    monkeypatch.setattr(time, "sleep", seconds.append)
    return seconds


def test_its_issue_is_found_behind_pages_of_others(night, github):
    night(*BREAK)
    for _ in range(110):
        github.add_issue("another bot's", creator=BOT, labels=["compat-canary"])
    github.add_issue("a pull request", github.issues[0]["body"], creator=BOT, pull_request={})

    assert night(cell("2.1")) == [("comment", 1), ("close", 1)]


def test_a_stranger_cannot_silence_a_cause(night, github):
    night(*BREAK)
    github.add_issue("mine", github.issues.pop()["body"])
    github.close_issue(1, "not_planned")

    assert night(*BREAK) == [("open", 2)]


def test_an_issue_is_known_without_its_label_and_after_an_edit(night, github):
    github.drops_labels = True
    night(*BREAK)
    issue = github.issues[0]
    issue.update(title="Ours now", body=f"Look at this.\n\n{issue['body']}".replace("\n", "\r\n"))

    assert night(*BREAK) == []
    assert issue["title"] == "Ours now"


def test_a_record_of_another_format_is_left_alone(night, github, capsys):
    night(*BREAK)
    github.issues[0]["body"] = github.issues[0]["body"].replace('"format":1', '"format":2')

    assert night(cell("2.1")) == []
    assert "#1 is left alone: it has format 2" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("status", "headers", "message", "seconds"),
    [
        (429, {"retry-after": "7"}, "", 7),
        (403, {"x-ratelimit-remaining": "0", "x-ratelimit-reset": "1030"}, "", 31),
        (403, {}, "You have exceeded a secondary rate limit", 60),
    ],
)
def test_rate_limits_are_waited_out(
    night, github, waits, monkeypatch, status, headers, message, seconds
):
    monkeypatch.setattr(time, "time", lambda: 1000)
    github.faults.append(Fault("POST /issues", status, headers, message))

    assert night(*BREAK) == [("open", 1)]
    assert waits == [seconds]


def test_a_limit_that_outlasts_the_job_is_an_error(night, github, waits, capsys):
    github.faults.append(Fault("GET /issues", 403, {"retry-after": "3000"}))

    assert night(*BREAK, code=3) == []
    assert waits == []
    assert "rate limit" in capsys.readouterr().err


@pytest.mark.parametrize("takes_effect", [True, False])
def test_a_lost_answer_neither_loses_nor_repeats_anything(night, github, waits, takes_effect):
    for request in ("GET /issues", "POST /issues", "POST /issues/1/comments", "PATCH /issues/1"):
        github.faults.append(Fault(request, 502, takes_effect=takes_effect))

    assert night(*BREAK) == [("open", 1)]
    assert night(cell("2.1")) == [("comment", 1), ("close", 1)]
    assert github.faults == []


@pytest.mark.parametrize(
    ("change", "said", "heard"),
    [
        ({"has_issues": False}, "Issues are disabled", []),
        ({"permissions": {"issues": "read", "actions": "read"}}, "not accessible", []),
        ({"permissions": {"issues": "write"}}, "`actions: read`", [("open", 1)]),
    ],
)
def test_a_refusal_fails_the_step(night, github, capsys, change, said, heard):
    vars(github).update(change)

    assert night(*BREAK, code=3) == heard
    assert said in capsys.readouterr().err


def test_a_dry_run_shows_and_does_not_write(night, github, capsys):
    night(*BREAK, flags=["--dry-run"])
    assert main(["notify", str(night.path), "--dry-run"]) == 0  # Outside a repository too.

    output = capsys.readouterr().out
    assert output.count("would open: dep 2.0 broke 1 test") == 2
    assert "    TypeError: the answer has moved" in output
    assert github.writes == []


def test_mistakes_are_named(night, github, monkeypatch, capsys):
    def complaint():
        assert main(["notify", str(night.path)]) == 2
        return capsys.readouterr().err

    monkeypatch.setenv("GITHUB_API_URL", github.url)
    assert "cannot read" in complaint()
    night.path.write_bytes(report(cell(), shard=Shard("plan", 1, 2)).to_json())
    assert "`canary report` merges" in complaint()
    night.path.write_bytes(report(*BREAK).to_json())
    assert "GITHUB_REPOSITORY" in complaint()
    monkeypatch.setenv("GITHUB_REPOSITORY", "owner/app")
    assert "GITHUB_TOKEN" in complaint()
    assert github.requests == []
