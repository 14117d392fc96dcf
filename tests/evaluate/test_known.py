"""An acknowledged cause is listed and not red. Any new failure still is."""

import pytest
from support.library import BROKEN, GOOD, QUICKLY, TESTS_ANSWER

from canary.model import sameness


def acknowledge(app, expires="2999-01-01", package="Dep"):
    entry = f'{{ package = "{package}", versions = ">=2", reason = "capped", expires = {expires} }}'
    app.configure(f"retries = 0\nknown = [{entry}]")


@pytest.fixture
def app(app, index):
    index.add("dep", "2.0", BROKEN + "\nother = 1")
    app.declare("dep>=1,<2")
    app.blames = True
    acknowledge(app)
    return app


def test_a_known_cause_is_listed_and_green(app, index):
    index.add("dep", "2.1", BROKEN)

    result = app.run("latest", *QUICKLY)

    assert (result.code, result.verdicts) == (0, ["known"])
    [cause] = result.report["causes"]
    assert (cause["first_bad"], cause["known"]) == ("2.0", "capped (until 2999-01-01)")


def test_it_expires(app):
    acknowledge(app, expires="2020-01-01")

    result = app.run("latest", "--no-blame", *QUICKLY)

    assert result.code == 1
    assert "expired on 2020-01-01" in result.output


def test_a_second_break_inside_the_known_versions_is_red(app, index):
    index.add("dep", "1.1", GOOD + "\nother = 1")
    index.add("dep", "2.1", BROKEN)
    app.tests(TESTS_ANSWER + "import dep\ndef test_other(): dep.other")

    result = app.run("latest")

    assert (result.code, list(result.errors)) == (1, ["tests/test_app.py::test_other"])
    known = {cause["first_bad"]: bool(cause["known"]) for cause in result.report["causes"]}
    assert known == {"2.0": True, "2.1": False}


def test_a_break_behind_the_known_one_is_red(app, index):
    index.add("second", "1.0", GOOD)
    index.add("second", "2.0", BROKEN)
    app.declare("dep<2", "second<2")

    result = app.run(
        "latest", "--", "python", "-c", "import app, second; app.answer(), second.answer()"
    )

    assert result.code == 1
    assert [c["package"] for c in result.report["causes"] if not c["known"]] == ["second"]


@pytest.mark.parametrize(("old", "new"), [("dep", "dep>=2"), ("dep<2", "dep")])
def test_a_break_in_a_package_that_moves_with_the_known_one_is_red(app, index, old, new):
    known, other = ("dep", "second") if new == "dep>=2" else ("second", "dep")
    index.add("second", "1.0", GOOD, requires=[old])
    index.add("second", "2.0", BROKEN, requires=[new])
    app.declare("dep<2", "second<2")
    app.tests(TESTS_ANSWER + "import second\ndef test_second(): second.answer()")
    acknowledge(app, package=known)

    result = app.run("latest", "--no-blame")

    test = {"dep": "test_answer", "second": "test_second"}[other]
    assert (result.code, list(result.errors)) == (1, [f"tests/test_app.py::{test}"])


def test_an_error_that_only_starts_like_the_known_one_is_red(app, index):
    index.add("dep", "2.1", BROKEN.replace("moved", "moved; so has the data"))

    assert app.run("latest", "--no-blame", *QUICKLY).code == 1


@pytest.mark.parametrize(
    "check", ["assert app.answer() == 42", "assert app.answer() == 42, f'off\\n{app.answer()}'"]
)
@pytest.mark.parametrize(("later", "code"), [("0.5001", 0), ("731.9", 1)])
def test_another_wrong_result_is_not_the_known_one(app, index, check, later, code):
    del index.listings["dep"][1:]
    index.add("dep", "2.0", "def answer(): return 0.5001")
    index.add("dep", "2.1", f"def answer(): return {later}")
    app.tests(f"import app\ndef test_answer(): {check}")

    assert app.run("latest", "--no-blame").code == code


def test_a_command_with_a_further_failure_before_the_known_one_is_red(app, index):
    index.add("dep", "2.1", f"{BROKEN}\nnew = 1")
    check = "import app, dep\nif hasattr(dep, 'new'): print('check 1 is wrong')\napp.answer()"

    result = app.run("latest", "--no-blame", "--", "python", "-c", check)

    assert result.code == 1
    assert "which now says: check 1 is wrong" in result.output


def test_versions_and_random_values_in_an_error_leave_it_known(app, index):
    del index.listings["dep"][1:]
    error = "f'dep {__version__} lost request {__import__(\"time\").time_ns()}'"
    for version in ("2.0", "2.1"):
        index.add("dep", version, f"def answer(): raise TypeError({error})")

    assert app.run("latest", *QUICKLY).verdicts == ["known"]


def test_it_says_if_users_still_get_the_known_release(app):
    capped = app.run("latest", *QUICKLY)
    app.declare("dep>=1")
    uncapped = app.run("fresh", *QUICKLY)

    assert (capped.codes, uncapped.codes) == ({"passed"}, {"passed", "known-reaches-users"})
    assert "users still get dep 2.0" in uncapped.output


@pytest.mark.parametrize(
    ("first", "later"),
    [
        ("sum; expected 42, got 41.9999", "sum; expected 42, got 731.9"),
        ("differs in 1 samples", "differs in 9000 samples"),
        ("flags are 0x01", "flags are 0xff"),
        ("a check failed", "a check failed\na check failed"),
    ],
    ids=["after a semicolon", "like a duration", "like an address", "twice"],
)
def test_other_output_is_news(first, later):
    known, said = (sameness.lines_of(text, ()) for text in (first, later))

    assert sameness.news(said, known) == later.splitlines()[-1:]


def test_addresses_durations_and_hints_are_no_news():
    text = "<A at 0x7f00000{0}>\n1 failed in 0.{0}s\nno such name; did you mean f{0}?"

    assert sameness.lines_of(text.format(1), ()) == sameness.lines_of(text.format(2), ())
