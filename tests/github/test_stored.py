"""Issues that an earlier commit opened are still recognised, and still close."""

import datetime as dt
import re
from dataclasses import replace

import pytest
from support.github import BOT
from support.reports import cause, cell, report
from support.stored import STORED

from canary.model.outcome import Status

TEST = "tests/test_app.py::test_answer"
CLOSED = [("comment", 1), ("close", 1)]


def ran(dep, *failing, **more):
    return cell(dep, *failing, tests={TEST: Status.PASSED}, declared={"dep": ">=1"}, **more)


@pytest.fixture
def given(github, night):
    """Puts a stored issue on GitHub. The result notifies of runs on the days after its last."""

    def given(name, *change):
        body = (STORED / "issues" / f"{name}.md").read_text()
        github.add_issue(name, body.replace(*change) if change else body, creator=BOT)
        seen = dt.datetime.fromisoformat(re.search(r'"seen":\["(.*?)"', body)[1])

        def later(*parts):
            started = seen + dt.timedelta(days=1 + len(github.runs))
            night.path.write_bytes(replace(report(*parts), started=started).to_json())
            return night.notify()

        return later

    return given


@pytest.mark.parametrize(
    ("name", "mended"),
    [
        ("cause", ran("2.1")),
        ("failures", ran("2.1")),
        ("uninstallable", ran("2.1")),
        ("inconclusive", ran("2.1")),
        ("unpublished", ran("2.1", lane="published")),
        ("matrix-cause", ran("2.0", lane="matrix")),
    ],
)
def test_an_issue_closes_and_keeps_its_text(given, github, name, mended):
    later = given(name)
    text = github.issues[0]["body"].partition("\n")[2]

    assert later(mended) == CLOSED
    assert github.issues[0]["body"].partition("\n")[2] == text


@pytest.mark.parametrize(
    ("name", "parts"),
    [
        ("cause", [ran("2.0", TEST), cause("1.0", "2.0", TEST)]),
        ("failures", [ran("2.0", TEST)]),
        ("matrix-cause", [ran("2.0", TEST, lane="matrix")]),
    ],
)
def test_the_same_trouble_opens_no_second_issue(given, name, parts):
    assert given(name)(*parts) == []


def test_an_issue_of_the_matrix_waits_for_the_release_that_it_blames(given, github):
    later = given("matrix-cause")

    assert later(ran("1.0", lane="matrix"), ran("3.0", lane="matrix")) == []
    assert "It stays open for dep 2.0" in github.issues[0]["body"]
    assert later(ran("2.0", lane="matrix")) == CLOSED


@pytest.mark.parametrize(
    "damage",
    [
        ('"2.0"]', '"not a version"]'),
        ('"dep","1.0"', '"dep",""'),
        ('"kinds"', '"releases":[["3.11","dep","two"]],"kinds"'),
        ('Z"', '"'),
    ],
)
def test_damaged_state_is_named_and_stops_no_other_news(given, capsys, damage):
    later = given("cause", *damage)

    assert later(ran("2.0", TEST), cause("1.0", "2.0", TEST)) == [("open", 2)]
    assert "#1 is left alone: its record is damaged" in capsys.readouterr().out
