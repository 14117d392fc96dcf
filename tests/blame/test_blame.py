"""A red run names the release that broke it, with proof, and never guesses."""

import json
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support import packages
from support.library import BROKEN, GOOD, QUICKLY, TESTS_ANSWER
from support.waiting import eventually

from canary.cli import main


@pytest.fixture
def app(app):
    app.blames = True
    app.lock("dep==1.0")
    return app


def causes(result):
    return {(c["package"], c["last_good"], c["first_bad"]) for c in result.report["causes"]}


def remedy(result):
    [found] = result.report["remedies"]
    return found["requirements"]


def test_two_causes_in_one_range_each_with_its_tests_and_its_proof(app, index, tmp_path):
    link = {"{info}/METADATA": "Metadata-Version: 2.1\nName: dep\nVersion: 1.2\n"}
    link["{info}/METADATA"] += "Project-URL: Changelog, https://dep.invalid/changes\n"
    index.add("dep", "1.1", GOOD + "\nother = 1")
    index.add("dep", "1.2", BROKEN + "\nother = 1", date="2021-02-03", files=link)
    index.add("dep", "2.0", BROKEN)
    app.lock("dep==1.1")
    app.tests(TESTS_ANSWER + "import dep\ndef test_other(): dep.other\ndef test_own(): assert 0")
    log = tmp_path / "slow"
    app.write({"tests/test_slow.py": f"def test_slow(): open({str(log)!r}, 'a').write('x')"})
    app.configure("retries = 0")

    result = app.run("fresh")

    first, second = result.report["causes"]
    assert (first["first_bad"], first["tests"]) == ("1.2", ["tests/test_app.py::test_answer"])
    assert (second["first_bad"], second["tests"]) == ("2.0", ["tests/test_app.py::test_other"])
    for text in (
        "dep 1.2 (2021-02-03) broke 1 test; 1.1 is the last good release",
        "at app/__init__.py:4",
        "https://dep.invalid/changes",
        "2.0 still fails",
        "1 test already fails in the control",
        "restore the control: dep<1.2",
    ):
        assert text in result.output
    assert log.read_text() == "xx", "only the cell and the control run the whole suite"
    reproduce = shlex.split(first["reproduce"])[1:]
    assert main(reproduce) == 1
    assert main([word.replace("==1.2", "==1.1") for word in reproduce]) == 0


def test_no_cap_is_suggested_that_lands_on_a_release_with_another_break(app, index):
    index.add("dep", "1.1", GOOD + "\nother = 1")
    index.add("dep", "1.2", GOOD)
    index.add("dep", "1.3", BROKEN + "\nother = 1")
    app.lock("dep==1.1")
    app.tests(TESTS_ANSWER + "import dep\ndef test_other(): dep.other")

    result = app.run("fresh")

    assert (causes(result), remedy(result)) == ({("dep", "1.2", "1.3")}, ["dep<=1.1"])


def test_a_cause_shows_the_change_of_api_behind_it(app, index):
    index.add("dep", "2.0", "def answer(question): ...\ndef unrelated(): ...")

    result = app.run("fresh", *QUICKLY)

    change = "dep.answer changed: `question` is new and required"
    assert [cause["api"] for cause in result.report["causes"]] == [[change]]
    assert change in result.output


def test_an_indirect_culprit_is_told_from_the_package_that_let_it_in(app, index):
    uses_inner = "from inner import answer"
    index.add("dep", "1.1", uses_inner, requires=["inner<2"])
    index.add("dep", "1.2", uses_inner, requires=["inner"])
    index.add("inner", "1.0", GOOD)
    index.add("inner", "1.9", GOOD, date="2024-01-01", yanked=True)
    index.add("inner", "2.0", BROKEN, yanked=True)
    index.add("inner", "2.1", BROKEN)
    app.lock("dep==1.1", "inner==1.0")

    result = app.run("fresh", *QUICKLY)

    assert causes(result) == {("inner", "1.9", "2.0")}
    assert result.report["causes"][0]["yanked"] == ["1.9", "2.0"]
    assert remedy(result) == ["inner<2.0"]


def test_a_new_dependencys_own_break_is_not_laid_on_the_release_that_added_it(app, index):
    index.add("inner", "1.0", GOOD, date="2020-01-01")
    index.add("dep", "2.0", "from inner import answer", requires=["inner"], date="2021-01-01")
    index.add("inner", "2.0", BROKEN, date="2022-01-01")

    assert causes(app.run("fresh", *QUICKLY)) == {("inner", "1.0", "2.0")}


def test_packages_in_lockstep_are_one_cause(app, index):
    for version, code in (("1.1", GOOD), ("1.2", GOOD), ("2.0", BROKEN)):
        index.add("dep", version, "from core import answer", requires=[f"core=={version}"])
        index.add("core", version, code)
    app.lock("dep==1.1", "core==1.1")

    [cause] = app.run("fresh", *QUICKLY).report["causes"]

    assert {cause["package"]: cause["first_bad"], **cause["moved_with"]} == {
        "dep": "2.0",
        "core": "2.0",
    }


def test_releases_that_cannot_be_installed_leave_a_range(app, index):
    index.add("dep", "1.1", BROKEN, requires=["absent"])
    index.add("dep", "2.0", BROKEN)

    result = app.run("fresh", *QUICKLY)

    assert result.report["causes"][0]["untested"] == ["1.1"]
    assert "a release of dep between 1.0, which works, and 2.0" in result.output
    assert remedy(result) == ["dep<=1.0"]


def test_a_later_fix_is_named_and_leads_to_an_exclusion(app, index):
    index.add("dep", "1.1", BROKEN, date="2021-01-01")
    index.add("dep", "1.2", GOOD, date="2022-01-01")
    index.add("dep", "1.3", GOOD, date="2023-01-01")

    result = app.run("--good", "2020-06-01", "--bad", "2021-06-01", *QUICKLY, verb="blame")

    assert (result.code, result.report["causes"][0]["fixed_in"]) == (1, "1.2")
    assert remedy(result) == ["dep!=1.1"]


def test_a_false_floor_is_blamed_downwards(app, index):
    index.add("dep", "0.8", BROKEN)
    index.add("dep", "0.9", BROKEN)
    app.declare("dep>=0.8")

    result = app.run("lowest", *QUICKLY)

    assert (causes(result), remedy(result)) == ({("dep", "1.0", "0.9")}, ["dep>=1.0"])


@pytest.mark.parametrize("number", ["1.1", "0.0"])
def test_a_branch_is_blamed_by_its_commit(app, index, tmp_path, number):
    index.add("dep", "1.1", GOOD)
    upstream = type(app)(tmp_path / "upstream")
    upstream.write({**packages.source_tree("dep", number), "dep/__init__.py": BROKEN})
    upstream.commit()

    result = app.run("latest", "--upstream", f"dep @ git+{upstream.folder.as_uri()}", *QUICKLY)

    [(_, last_good, first_bad)] = causes(result)
    assert (last_good, first_bad[:4]) == ("1.1", f"{number}+")


def test_a_package_of_the_tests_can_be_the_cause_and_is_labelled(app, index):
    index.add("helper", "1.0")
    index.add("helper", "2.0", "import os; os.abort()")

    command = ("--", "python", "-c", "import helper")
    result = app.run("--good", "helper==1.0", "--with", "helper", *command, verb="blame")

    assert causes(result) == {("helper", "1.0", "2.0")}
    assert "which only the tests need" in result.output


def test_a_failure_that_needs_the_other_tests_is_blamed_with_them(app, index):
    index.add("dep", "2.0", GOOD)
    app.tests("""
        import dep
        seen = []
        def test_first(): seen.append(dep.__version__)
        def test_second(): assert "2.0" not in seen
    """)
    app.configure("retries = 0")

    assert causes(app.run("fresh")) == {("dep", "1.0", "2.0")}


def test_a_test_that_fails_by_chance_blames_nobody(app, index, tmp_path):
    twice = f"""
        import os
        def answer():
            with open({str(tmp_path / "count")!r}, "a") as file:
                return 42 if file.write("x") and file.tell() > 2 else 0
    """
    index.add("dep", "2.0", twice)

    result = app.run("fresh", *QUICKLY)

    assert (result.code, result.report["causes"]) == (1, [])
    assert result.report["unsteady"] == ["(command)"]


def test_an_index_that_fails_during_the_search_blames_nobody(app, index):
    index.add("dep", "1.1", GOOD)
    index.add("dep", "2.0", BROKEN)
    index.faults["dep-1.1-py3"] = 503

    result = app.run("fresh", *QUICKLY)

    assert (result.code, result.report["causes"]) == (1, [])
    assert "blame stopped" in result.output


def test_the_subjects_own_change_is_checked_first(app, index):
    assert app.run("fresh", *QUICKLY).code == 0
    index.add("dep", "2.0", GOOD)
    app.write({"app/__init__.py": BROKEN})

    result = app.run("fresh", *QUICKLY)

    assert (result.code, result.report["causes"]) == (1, [])
    assert "own code has changed since the last green run" in result.output


def test_nothing_to_blame_is_green(app):
    assert app.run("--bad", "dep==1.0", *QUICKLY, verb="blame").code == 0


@pytest.mark.parametrize(
    ("end", "message"),
    [
        ("yesterday", "expected a date"),
        ("dep==7", "no release matches"),
        ("app==1", "is the subject"),
    ],
)
def test_a_wrong_end(app, end, message):
    result = app.run("--good", end, *QUICKLY, verb="blame")

    assert (result.code, message in result.output) == (2, True)


@pytest.fixture
def stalling(app, index, tmp_path):
    """Releases 1.1 to 1.7, broken from 1.3. Each notes its runs, and 1.2 waits for a go-ahead."""
    runs, go = tmp_path / "runs", tmp_path / "go"
    for minor in range(1, 8):
        code = f"import os, time\nopen({str(runs)!r}, 'a').write('{minor}')\n"
        code += f"while not os.path.exists({str(go)!r}): time.sleep(.05)\n" * (minor == 2)
        index.add("dep", f"1.{minor}", code + (BROKEN if minor >= 3 else GOOD))
    return runs, go


def test_when_time_runs_out_the_range_so_far_is_no_cause(app, stalling):
    result = app.run("fresh", "--jobs", 1, "--blame-budget", 5, *QUICKLY)

    assert (result.code, result.report["causes"]) == (1, [])
    [lead] = result.report["leads"]
    assert "1.2" in lead["untested"]
    assert "not confirmed: a release of dep between" in result.output


def test_the_red_result_is_saved_first_and_a_killed_search_resumes(app, stalling):
    runs, go = stalling
    command = [sys.executable, "-m", "canary", *app.arguments("fresh", "--jobs", 1, *QUICKLY)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as tool:
        eventually(lambda: runs.exists() and "2" in runs.read_text())
        assert json.loads(Path(app.report).read_text())["status"] == "red"
        tool.send_signal(signal.SIGKILL)
        assert "the answer has moved" in tool.stdout.read()
    assert runs.read_text().count("3") == 1
    runs.unlink()
    go.touch()

    result = app.run("fresh", "--jobs", 1, *QUICKLY)

    assert causes(result) == {("dep", "1.2", "1.3")}
    assert runs.read_text().count("3") == 2, "only the two runs that confirm it"


@pytest.mark.parametrize("lane", ["pinned", "matrix"])
def test_a_version_given_to_the_shell_overrides_any_lane(app, index, lane):
    index.add("dep", "1.1", GOOD)
    index.add("dep", "2.0", GOOD)
    shell = ["shell", lane, "--project", str(app.folder), "--with", "dep==1.1", "--"]

    assert main([*shell, "python", "-c", "import dep; assert dep.__version__ == '1.1'"]) == 0
    assert main([*shell, "no-such-program"]) == 2
