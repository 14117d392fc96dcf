"""A cause names the other package that has to do with it, and the release that fixes it."""

import pytest
from support.library import BROKEN, GOOD, QUICKLY

OLD_USER = "import dep\ndef answer(): return dep.answer()"
NEW_USER = "import dep\ndef answer(): return dep.reply()"
RENAMED = "def reply(): return 42"
NEEDS_FAST = "import speedups\n" + GOOD


@pytest.fixture
def app(app):
    app.blames = True
    app.lock("dep==1.0")
    return app


def cause_of(result):
    [cause] = result.report["causes"]
    return cause


@pytest.fixture
def through_middle(app, index):
    index.add("dep", "2.0", RENAMED, date="2021-01-01")
    index.add("middle", "1.0", OLD_USER, requires=["dep"])
    app.write({"app/__init__.py": "from middle import answer"})
    app.declare("middle==1.0")
    app.lock("dep==1.0", "middle==1.0")
    return app


def test_the_package_in_between_is_named_with_its_first_release_that_works(through_middle, index):
    index.add("middle", "1.1", OLD_USER, requires=["dep"])
    index.add("middle", "1.2", OLD_USER, requires=["dep<2"])
    index.add("middle", "1.3", NEW_USER, requires=["dep"], date="2022-03-04")
    index.add("middle", "1.4", NEW_USER, requires=["dep"], date="2022-05-01")
    index.add("middle", "2.0", NEW_USER, requires=["dep>=3"], date="2022-06-01")

    result = through_middle.run("fresh", "--as-of", "2021-06-01", *QUICKLY)

    said = "update middle from 1.0: middle 1.3 (2022-03-04) works with dep 2.0"
    assert cause_of(result)["others"] == [said]
    assert said in result.output


def test_no_update_is_advised_that_does_not_work(through_middle, index):
    index.add("middle", "1.1", OLD_USER, requires=["dep"])

    assert cause_of(through_middle.run("fresh", *QUICKLY))["others"] == [
        "the error is raised in middle 1.0, and middle 1.1 fails with dep 2.0 too"
    ]


def test_a_plugin_is_tried_beyond_the_pin_that_the_tests_set(app, index):
    index.add("dep", "2.0", RENAMED)
    index.add("plugin", "1.0", OLD_USER, requires=["dep"])
    index.add("plugin", "1.1", NEW_USER, requires=["dep"])

    result = app.run(
        *("fresh", "--with", "plugin==1.0"),
        *("--", "python", "-c", "import app, plugin; plugin.answer()"),
    )

    assert cause_of(result)["others"] == [
        "update plugin from 1.0: plugin 1.1 (2020-01-01) works with dep 2.0"
    ]


def test_what_the_culprit_itself_calls_is_no_other_party(app, index):
    index.add("inner", "1.0", "def check(value): assert value")
    index.add("dep", "2.0", "import inner\ndef answer(): inner.check(0)", requires=["inner"])

    assert cause_of(app.run("fresh", *QUICKLY))["others"] == []


def test_both_owners_of_an_import_name_are_named(app, index):
    namespace = {"shared/__init__.py": "from pkgutil import extend_path"}
    index.add("tools", "1.0", files={"helper.py": "value = 42", **namespace})
    index.add("dep", "2.0", GOOD, files={"helper/__init__.py": "", **namespace})
    app.declare("dep", "tools")
    app.write({"app/__init__.py": "import dep, helper\ndef answer(): return helper.value"})

    assert cause_of(app.run("fresh", *QUICKLY))["others"] == [
        "dep 2.0 and tools 1.0 both install the import name helper"
    ]


@pytest.mark.parametrize(
    ("before", "after", "said"),
    [
        (
            {"extras": {"fast": ["fast-lib"]}},
            {},
            "app asks for dep[fast], but dep 2.0 has no such extra; it used to bring fast-lib",
        ),
        (
            {"extras": {"fast": ["fast-lib"]}},
            {"extras": {"fast": []}},
            "app asks for dep[fast], which in dep 2.0 no longer brings fast-lib",
        ),
        (
            {"extras": {"fast": []}, "requires": ["fast-lib"]},
            {"extras": {"fast": []}},
            "dep 2.0 no longer brings fast-lib, and nothing else requires it",
        ),
    ],
)
def test_the_way_by_which_a_missing_module_used_to_come(app, index, before, after, said):
    index.add("fast-lib", "1.0", files={"speedups.py": ""})
    index.add("dep", "1.1", GOOD, **before)
    index.add("dep", "2.0", GOOD, **after)
    app.declare("dep[fast]")
    app.lock("dep==1.1")
    app.write({"app/__init__.py": NEEDS_FAST})

    assert cause_of(app.run("fresh", *QUICKLY))["others"] == [said]


def once(marker, first, then):
    """A release that does one thing in its first run, and another ever after."""
    return f"""
        import os
        if os.path.exists({str(marker)!r}):
            {then}
        else:
            open({str(marker)!r}, "w").close()
            {first}
    """


@pytest.mark.parametrize(("first", "then"), [(GOOD, BROKEN), (BROKEN, GOOD)])
def test_one_stray_run_of_a_later_release_says_nothing(app, index, tmp_path, first, then):
    index.add("dep", "2.0", BROKEN)
    index.add("dep", "3.0", once(tmp_path / "ran", first, then))
    app.declare("dep<3")

    cause = cause_of(app.run("fresh", *QUICKLY))

    assert (cause["first_bad"], cause["fixed_in"], cause["still_in"]) == ("2.0", None, None)


def test_releases_that_a_date_hides_are_not_said_to_fail(app, index):
    index.add("dep", "2.0", BROKEN, date="2021-01-01")
    index.add("dep", "2.1", GOOD, date="2022-01-01")

    result = app.run("fresh", "--as-of", "2021-06-01", *QUICKLY)

    assert "no release up to 2021-06-01 fixes it" in result.output
    assert "no later release" not in result.output
