"""Blame where the control is red too, or useless, or the tests get in each other's way."""

import itertools
import platform
import re
import shlex
import sys

import pytest
from support.library import BROKEN, GOOD, QUICKLY, TESTS_ANSWER

from blame.test_blame import causes, remedy
from canary.cli import main

NEEDS_KEY = "def ask(): raise RuntimeError('set DEP_API_KEY')"
ASKS = "import dep\ndef test_ask():\n    dep.connect()\n    dep.ask()\n"
WRAPS = "def answer():\n try: 1 / 0\n except ArithmeticError: raise OSError('{}')"
CONNECTS = "def connect(): pass\n"


@pytest.fixture
def app(app):
    app.blames = True
    return app


def test_a_test_that_needs_a_key_is_a_canary_up_to_the_key(app, index):
    index.add("dep", "1.1", CONNECTS + NEEDS_KEY)
    index.add("dep", "1.2", CONNECTS + NEEDS_KEY.replace("set DEP_API_KEY", "no credentials"))
    index.add("dep", "2.0", NEEDS_KEY)
    index.add("dep", "2.1", NEEDS_KEY)
    app.lock("dep==1.1")
    app.tests(ASKS)

    result = app.run("fresh")

    assert (causes(result), remedy(result)) == ({("dep", "1.2", "2.0")}, ["dep<2.0"])
    [failure] = result.cell["failures"]
    assert (failure["shift"], failure["control_error"]) == (
        "earlier",
        "RuntimeError: set DEP_API_KEY",
    )
    assert "with 1.2 it got further, as far as: RuntimeError: no credentials" in result.output
    assert "is to blame" not in result.output
    assert "already fail" not in result.output


def test_a_file_that_needs_a_key_to_be_imported_is_a_canary_too(app, index):
    index.add("dep", "1.1", CONNECTS + NEEDS_KEY)
    index.add("dep", "2.0", NEEDS_KEY)
    app.lock("dep==1.1")
    app.tests("import dep\ndep.connect()\ndep.ask()\ndef test_nothing(): assert dep")

    assert causes(app.run("fresh")) == {("dep", "1.1", "2.0")}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("def answer(): raise ValueError(object())",) * 2,
        ("import uuid\ndef answer(): raise ValueError(f'request {uuid.uuid4()}')",) * 2,
        ("import time\ndef answer(): raise ValueError(f'at {time.time()}, {time.ctime()}')",) * 2,
        ("import random\ndef answer(): raise ValueError(random.sample('abcdefghijk', 9))",) * 2,
        ("", "def answer(): raise RuntimeError('set DEP_API_KEY')"),
        ("import gone", "def answer(): return 41"),
        (WRAPS.format("it failed"), WRAPS.format("something went wrong")),
    ],
    ids=["address", "id", "time", "random", "now-at-the-key", "now-past-the-import", "wrapped"],
)
def test_an_error_that_is_the_same_or_later_has_no_cause(app, index, before, after):
    index.add("dep", "1.1", before)
    index.add("dep", "2.0", after)
    app.declare("dep>=1.1")
    app.lock("dep==1.1")

    result = app.run("fresh", *QUICKLY)

    assert (result.code, result.report["causes"], result.report["unsteady"]) == (1, [], [])


def test_an_error_that_only_changes_has_a_cause_and_no_remedy(app, index):
    index.add("dep", "1.1", "def answer(): raise ValueError('too cold')")
    index.add("dep", "2.0", "def answer(): raise ValueError('too warm')")
    app.lock("dep==1.1")

    result = app.run("fresh", *QUICKLY)

    assert (causes(result), result.report["remedies"]) == ({("dep", "1.1", "2.0")}, [])
    assert "changed the error of 1 test" in result.output


@pytest.mark.parametrize("first_test", ["", "def test_import(): assert app\n"])
def test_each_step_for_the_worse_in_a_matrix_is_named(app, index, first_test):
    index.add("dep", "1.1", GOOD)
    index.add("dep", "2.0", BROKEN)
    index.add("dep", "3.0", "import gone")
    app.tests(first_test + TESTS_ANSWER)

    result = app.run("matrix", "--upstream", "dep", "--versions", ">=1")

    assert causes(result) == {("dep", "1.1", "2.0"), ("dep", "2.0", "3.0")}
    assert remedy(result) == ["dep<2.0"]


@pytest.mark.parametrize("floor", ["1.0", "1.1"])
def test_without_a_useful_control_it_goes_back_in_time(app, index, floor):
    index.add("dep", "1.1", GOOD, date="2023-02-20")
    index.add("dep", "2.0", BROKEN, date="2023-03-01")
    index.add("dep", "2.1", BROKEN, date="2023-05-01")
    app.declare(f"dep>={floor}")
    app.commit(date="2023-06-01")

    result = app.run("fresh", *QUICKLY)

    assert (causes(result), remedy(result)) == ({("dep", "1.1", "2.0")}, ["dep<2.0"])
    assert "is to blame" not in result.output


def test_a_failure_of_the_projects_own_says_how_far_back_it_was_tried(app, index):
    index.add("dep", "2.0", GOOD, date="2023-03-01")
    app.write({"app/__init__.py": "import dep\n" + BROKEN})

    result = app.run("fresh", *QUICKLY)

    assert result.report["causes"] == []
    assert "1 test did no better with older dependencies, back to" in result.output


def test_a_held_package_brings_the_dependencies_that_it_had(app, index):
    for version in ("1.1", "1.2"):
        index.add("dep", version, "from inner import answer", requires=["inner"])
    index.add("dep", "2.0", BROKEN)
    index.add("inner", "1.0", GOOD)
    index.add("inner", "2.0", "")
    app.lock("dep==1.1", "inner==1.0")

    result = app.run("fresh", *QUICKLY)

    assert (causes(result), remedy(result)) == ({("dep", "1.2", "2.0")}, ["dep<2.0", "inner<=1.0"])


def test_a_test_with_a_random_parameter_is_blamed(app, index):
    index.add("dep", "2.0", BROKEN)
    app.lock("dep==1.0")
    app.tests("""
        import app, pytest, uuid
        @pytest.mark.parametrize("name", [str(uuid.uuid4())])
        def test_answer(name): assert app.answer() == 42
    """)

    result = app.run("fresh")

    assert (causes(result), remedy(result)) == ({("dep", "1.0", "2.0")}, ["dep<2.0"])
    assert result.report["causes"][0]["tests"] == ["tests/test_app.py::test_answer"]


@pytest.mark.parametrize("on_a_clash", ["raise", "sys.exit(1)"])
def test_tests_that_share_a_lock_file_are_blamed(app, index, tmp_path, on_a_clash):
    for minor in range(1, 6):
        index.add("dep", f"1.{minor}", GOOD if minor < 4 else "def answer(): return 41")
    app.lock("dep==1.0")
    lock = str(tmp_path / "lock")
    script = f"""
import app, os, sys, time
try: os.mkdir({lock!r})
except OSError: {on_a_clash}
time.sleep(0.3)
os.rmdir({lock!r})
sys.exit(app.answer() != 42)
"""

    result = app.run("fresh", "--jobs", 2, "--", "python", "-c", script)

    assert (causes(result), result.report["unsteady"]) == ({("dep", "1.3", "1.4")}, [])


def test_a_further_test_that_fails_once_is_not_laid_on_the_cause(app, index, tmp_path):
    index.add("dep", "1.1", BROKEN + "\nother = 1")
    index.add("dep", "2.0", BROKEN)
    index.add("dep", "1.0.1", GOOD + "\nother = 1")
    app.lock("dep==1.0.1")
    app.tests(f"""
        import app, dep, pathlib
        def test_answer(): assert app.answer() == 42
        def test_other():
            stray = pathlib.Path({str(tmp_path / "stray")!r})
            if dep.__version__ == "1.1" and not stray.exists():
                stray.touch()
                del dep.other
            dep.other
    """)

    found = {cause["first_bad"]: cause["tests"] for cause in app.run("fresh").report["causes"]}

    assert found == {
        "1.1": ["tests/test_app.py::test_answer"],
        "2.0": ["tests/test_app.py::test_other"],
    }


@pytest.mark.parametrize("both", [True, False], ids=["both-were-asked-for", "only-the-red-one"])
def test_python_is_the_cause_when_the_same_pins_pass_on_another(app, other_python, tmp_path, both):
    own = "{}.{}".format(*sys.version_info)
    is_older = int(other_python[2:]) < sys.version_info.minor
    lacks = f"sys.version_info.minor {'>=' if is_older else '<='} {sys.version_info.minor}"
    app.write({"app/__init__.py": f"import dep, sys\nif {lacks}: import gone\n{GOOD}"})

    result = app.run("fresh", "--python", own, *["--python", other_python] * both, *QUICKLY)

    [cause] = result.report["causes"]
    assert (cause["package"], cause["first_bad"]) == ("python", platform.python_version())
    assert f"Python {cause['first_bad']}" in result.output
    for view in ("html", "junit"):
        assert main(["report", str(app.report), f"--{view}", str(tmp_path / view)]) == 1
        assert f"Python {cause['first_bad']}" in (tmp_path / view).read_text()
    assert main(shlex.split(cause["reproduce"])[1:]) == 1


def test_the_package_that_supplies_a_name_in_the_error_is_tried_first(app, index):
    others = [f"other{number}" for number in range(8)]
    for name, version in itertools.product(others, ("1.0", "2.0")):
        index.add(name, version)
    index.add("dep", "1.1", "class Client:\n def __init__(self, app): pass")
    index.add("dep", "2.0", "class Client:\n def __init__(self): pass")
    app.declare("dep", *others)
    app.lock("dep==1.1", *(f"{name}==1.0" for name in others))
    app.write({"app/__init__.py": "from dep import Client\nClient(app=1)\n" + GOOD})

    result = app.run("fresh", *QUICKLY)

    assert causes(result) == {("dep", "1.1", "2.0")}
    assert not re.search("blame: .*other", result.output)


@pytest.mark.parametrize("command", [(), ("--", "python", "-c", "import app, dep; dep.ask()")])
def test_a_missing_key_is_seen_inside_the_error_that_wraps_it(app, index, command):
    wraps = "def ask():\n try: {}['DEP_API_KEY']\n except KeyError: raise OSError('it failed')"
    index.add("dep", "1.1", CONNECTS + wraps)
    index.add("dep", "2.0", CONNECTS + "def ask(): raise ValueError('a column is missing')")
    app.lock("dep==1.1")
    app.tests("import app\n" + ASKS)

    assert remedy(app.run("fresh", *command)) == ["dep<2.0"]


@pytest.mark.parametrize(
    "script",
    [
        "assert 42 == (\n dep.answer()\n)",
        "import unittest\nwith unittest.TestCase().assertRaises(KeyError):\n dep.answer()",
        "def check(n): assert n == 42\ndef ask(): return dep.answer()\ncheck(ask())",
    ],
    ids=["long-statement", "expected-error", "two-functions"],
)
def test_a_line_that_is_written_higher_and_runs_later_is_no_setback(app, index, script):
    index.add("dep", "1.1", "")
    index.add("dep", "2.0", "def answer(): return 41")
    app.declare("dep>=1.1")
    app.lock("dep==1.1")
    app.write({"app/__init__.py": f"import dep\n{script}"})

    result = app.run("fresh", *QUICKLY)

    assert (result.report["causes"], result.cell["failures"][0]["shift"]) == ([], "further")


def test_python_is_not_blamed_for_a_package_that_only_one_version_gets(app, index, other_python):
    own = "{}.{}".format(*sys.version_info)
    index.add("backport", "1.0")
    index.add("backport", "2.0", "import gone", date="2023-03-01")
    app.declare("dep", f"backport; python_version == '{own}'")
    uses = f"if sys.version_info.minor == {sys.version_info.minor}: import backport"
    app.write({"app/__init__.py": f"import dep, sys\n{uses}\n{GOOD}"})

    result = app.run("fresh", "--python", own, "--python", other_python, *QUICKLY)

    assert causes(result) == {("backport", "1.0", "2.0")}


def test_an_untested_range_that_only_changes_an_error_is_not_said_to_work(app, index):
    index.add("dep", "1.1", "def answer(): raise ValueError('too cold')")
    index.add("dep", "1.2", requires=["dep<1"])
    index.add("dep", "2.0", "def answer(): raise ValueError('too warm')")
    app.lock("dep==1.1")

    result = app.run("fresh", *QUICKLY)

    assert "between 1.1 and 2.0 (2020-01-01) changed the error of 1 test" in result.output
