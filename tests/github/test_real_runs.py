"""From real runs to issues."""

from support.library import BROKEN, GOOD, QUICKLY, TESTS_ANSWER


def test_green_then_two_breaks_then_the_fix(app, index, github, night):
    def run():
        return app.run("fresh").code, night.notify()

    app.blames = True
    app.configure("retries = 0\njobs = 1")
    app.tests(TESTS_ANSWER + "\ndef test_quiet():\n    assert not hasattr(app.dep, 'noise')\n")
    assert run() == (0, [])

    index.add("dep", "2.0", BROKEN)
    assert run() == (1, [("open", 1)])

    index.add("dep", "3.0", BROKEN + "\nnoise = 1")
    assert run() == (1, [("open", 2)])
    first, second = github.issues
    assert first["title"] == "dep 2.0 (2020-01-01) broke 1 test; 1.0 is the last good release"
    assert second["title"] == "dep 3.0 (2020-01-01) broke 1 test; 2.0 is the last good release"
    assert "TypeError: the answer has moved\nat app/__init__.py:4" in first["body"]
    assert "canary shell fresh" in first["body"]

    index.add("dep", "3.1", GOOD)
    assert run() == (0, [("comment", 2), ("close", 2), ("comment", 1), ("close", 1)])
    assert github.comments[1][0].endswith("with dep 3.1.")


def test_a_run_that_never_reaches_pytest_is_reported_until_it_does(app, github, night):
    def run():
        return app.run("fresh", *QUICKLY).code, night.notify()

    app.declare(before="raise SystemExit('broken build')")
    assert run() == (1, [("open", 1)])

    app.declare("dep>=9")
    assert run() == (1, [])
    assert github.issues[0]["title"] == "Installing fails in fresh"
    assert "dep>=9" in github.issues[0]["body"]

    app.declare()
    assert run() == (0, [("comment", 1), ("close", 1)])


def test_a_version_left_unpublished_has_one_issue_until_it_is_out(app, index, github, night):
    def run():
        return app.run("published", *QUICKLY).verdicts, night.notify()

    index.add("app", "0.9", GOOD)
    app.commit("2021-01-01")
    app.declare(version="1.1")
    app.commit("2099-01-01")
    assert run() == (["passed"], [("open", 1)])
    assert "app 1.0 was on this branch a week ago" in github.issues[0]["body"]

    index.add("app", "1.1", GOOD)
    assert run() == (["passed"], [("comment", 1), ("close", 1)])


def test_an_issue_for_a_failed_install_names_the_release_until_it_installs(
    app, index, github, night
):
    def run(*flags):
        return app.run("fresh", *flags, *QUICKLY).code, night.notify()

    app.blames = True
    index.add("dep", "2.0", GOOD, build="raise SystemExit('broken build')")
    assert run("--no-blame") == (1, [("open", 1)])

    assert run() == (1, [("comment", 1)])
    assert run("--no-blame") == (1, [])
    [issue] = github.issues
    assert issue["title"] == "dep 2.0 (2020-01-01) broke the install; 1.0 is the last good release"
    assert "closes itself when a later run can install it" in issue["body"]

    index.add("dep", "2.1", GOOD)
    assert run() == (0, [("comment", 1), ("close", 1)])
