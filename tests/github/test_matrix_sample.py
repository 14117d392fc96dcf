"""The matrix's sample moves with each new release, and an issue does not move with it."""

import pytest
from support.library import BROKEN, GOOD, QUICKLY
from support.reports import A, B, cause, cell, obstructed

from canary.model.findings import Code
from canary.model.outcome import Status
from canary.model.report import Verdict

CLOSED = [("comment", 1), ("close", 1)]


def matrix(*versions, failing=(), bound=">=1", **more):
    more = {"lane": "matrix", "declared": {"dep": bound}, **more}
    return [cell(version, *[A] * (version in failing), **more) for version in versions]


@pytest.mark.parametrize("ending", ["excluded", "mended"])
def test_new_releases_do_not_close_the_issue_of_an_old_one(app, index, github, night, ending):
    def run(*arguments):
        return app.run("matrix", *arguments, *QUICKLY).code, night.notify()

    app.configure("sample = 3\nretries = 0")
    index.add("dep", "1.1", BROKEN)
    index.add("dep", "1.2", GOOD)
    assert run() == (1, [("open", 1)])

    for minor in range(3, 7):
        index.add("dep", f"1.{minor}", GOOD)
    assert run() == (0, [])
    assert "canary run matrix --upstream dep --versions 1.1 " in github.issues[0]["body"]

    if ending == "excluded":
        app.declare("dep>=1,!=1.1")
        assert run() == (0, CLOSED)
    else:
        app.write({"app/__init__.py": "import dep\n" + GOOD})
        assert run("--upstream", "dep", "--versions", "1.1") == (0, CLOSED)
    assert "stays open" not in github.issues[0]["body"]


@pytest.mark.parametrize("blame", [[], [cause()]], ids=["unblamed", "blamed"])
@pytest.mark.parametrize(
    "parts",
    [
        pytest.param(matrix("1.0", "3.0"), id="not sampled"),
        pytest.param(matrix("1.0", "3.0", declared={}), id="bounds unknown"),
        pytest.param(matrix("1.0", "3.0", declared={"other": ""}), id="an indirect dependency"),
        pytest.param([*matrix("1.0"), *matrix("2.0", python="3.12.1")], id="another Python"),
        pytest.param([*matrix("1.0"), *matrix("2.0", cached=True)], id="stored"),
        pytest.param(
            [*matrix("1.0"), *matrix("2.0", tests={A: Status.SKIPPED, B: Status.PASSED})],
            id="skipped",
        ),
        pytest.param(
            [*matrix("1.0"), cell(lane="published", declared={"dep": "<2"})], id="another's bounds"
        ),
    ],
)
def test_other_releases_do_not_speak_for_the_one_that_failed(night, blame, parts):
    night(*matrix("1.0", "2.0", failing=["2.0"]), *blame)

    assert night(*parts) == []
    assert night(*matrix("1.0", "2.0")) == CLOSED


def test_each_release_that_failed_is_owed_and_may_pass_in_a_run_of_its_own(night, github):
    night(*matrix("1.0", "2.0", failing=["2.0"]), cell("2.0", A), cause())
    night(*matrix("1.0", "2.5", failing=["2.5"]))
    assert "dep 2.0, dep 2.5" in github.issues[0]["body"]

    assert night(*matrix("2.5")) == []
    github.requests.clear()
    assert (night(*matrix("1.0", "3.0")), github.writes) == ([], [])
    assert night(*matrix("2.0")) == []
    assert night(*matrix("1.0", "3.0"), cell("3.0")) == CLOSED


def test_bounds_must_exclude_the_release_to_blame_too(night, github):
    night(*matrix("1.0", "2.5", failing=["2.5"]), cause())

    assert night(*matrix("1.0", "3.0", bound="!=2.5")) == []
    assert "stays open for dep 2.0" in github.issues[0]["body"]
    assert night(*matrix("1.0", "3.0", bound="!=2.*")) == CLOSED


def test_dropping_the_dependency_closes_its_issue(night):
    night(*matrix("1.0", "2.0", failing=["2.0"]), cause())
    other = {"other": "1.0"}

    assert night(*matrix("", upstreams=other, packages=other, declared={"other": ""})) == CLOSED


def test_releases_that_failed_for_another_package_s_fault_are_not_owed(night):
    def beside(inner, version, **more):
        return matrix(version, packages={"dep": version, "inner": inner}, **more)

    night(*beside("2.0", "1.0", failing=["1.0"]), cause(package="inner"))

    assert night(*beside("2.1", "1.1")) == CLOSED


def test_a_run_of_one_release_ends_no_doubt_about_another_lane(night):
    night(obstructed(Verdict.NOTHING_RAN, code=Code.NOTHING_RAN, lane="lowest"))

    assert night(*matrix("2.0")) == []
    assert night(cell(lane="lowest")) == CLOSED
