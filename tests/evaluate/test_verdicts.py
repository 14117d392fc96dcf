"""Each way for a run to end gets its own verdict, and none is falsely green."""

from pathlib import Path

import pytest
from support.library import BROKEN, GOOD, QUICKLY, TESTS_ANSWER

PASSES = "def test_other(): pass\n"


@pytest.fixture
def locked(app):
    """A library whose control has dep 1.0."""
    app.lock("dep==1.0")
    app.configure("retries = 0")
    return app


@pytest.mark.parametrize(
    ("tests", "reason"),
    [
        ("", "no test was collected"),
        ("import pytest\ndef test_a(): pytest.skip('later')", "every test was skipped: later"),
    ],
)
def test_a_run_without_tests_is_inconclusive(app, tests, reason):
    app.tests(tests)

    result = app.run("fresh")

    assert (result.code, result.verdicts) == (3, ["nothing-ran"])
    assert result.cell["problems"] == [reason]


def test_an_option_that_pytest_refuses_is_named(app):
    app.configure('pytest-args = "--no-such-option"')

    result = app.run("fresh")

    assert (result.code, result.verdicts) == (3, ["nothing-ran"])
    assert "unrecognized arguments: --no-such-option" in result.output


@pytest.mark.parametrize(
    ("ending", "verdict", "test", "error"),
    [
        ("os._exit(0)", "crashed", "test_end", "the process ended half-way with status 0"),
        ("pytest.exit('', returncode=0)", "crashed", "(session)", "pytest stopped before 2 of 3"),
        ("os.kill(os.getpid(), 11)", "crashed", "test_end", "crashed with SIGSEGV"),
        ("atexit.register(os.abort)", "crashed", "(session)", "crashed with SIGABRT"),
        ("atexit.register(os._exit, 7)", "failed", "(session)", "pytest exited with status 7"),
    ],
)
def test_a_process_that_ends_badly_is_red(app, ending, verdict, test, error):
    app.tests(f"import atexit, os, pytest\n{PASSES}def test_end(): {ending}\ndef test_last(): pass")
    app.configure("retries = 0")

    result = app.run("fresh")

    assert (result.code, result.verdicts) == (1, [verdict])
    [(failed, message)] = result.errors.items()
    assert failed.endswith(test)
    assert error in message


def test_a_hang_at_exit_is_red_although_every_test_passed(app):
    app.tests("import threading\ndef test_a(): threading.Timer(99, print).start()")
    app.configure("retries = 0")

    result = app.run("fresh", "--timeout", "4")

    assert (result.code, result.verdicts) == (1, ["timed-out"])
    assert result.errors == {"(session)": "timed out after 4 s"}
    assert "most recent call first" in Path(result.cell["log"]).read_text()


@pytest.mark.parametrize(
    ("file", "test"), [("test_app.py", "tests/test_app.py"), ("conftest.py", "(session)")]
)
def test_an_error_on_import_is_one_failure_with_the_subjects_line(locked, index, file, test):
    index.add("dep", "2.0", "raise ImportError('moved')")
    locked.write({f"tests/{file}": TESTS_ANSWER})

    result = locked.run("fresh")

    assert (result.code, result.errors) == (1, {test: "ImportError: moved"})
    [failure] = result.cell["failures"]
    assert (failure["where"], failure["in_control"]) == ("app/__init__.py:1", False)


def test_importorskip_of_an_installed_upstream_fails_even_without_a_control(app, index):
    index.add("dep", "2.0", "import undeclared")
    app.tests("import pytest\ndef test_a(): pytest.importorskip('dep')\n" + PASSES)

    result = app.run("fresh")

    assert (result.code, result.cell["control"]) == (1, None)
    assert "No module named 'undeclared'" in result.errors["tests/test_app.py::test_a"]


def test_tests_that_ran_in_the_control_and_no_longer_do_are_failures(locked, index):
    index.add("dep", "2.0", GOOD)
    is_new = "import dep, pytest\nNEW = dep.__version__ == '2.0'\n"
    locked.configure('retries = 0\nmay-skip = ["tests/test_excused.py"]')
    locked.write(
        {
            "tests/conftest.py": is_new + "collect_ignore = ['test_ignored.py'] * NEW",
            "tests/test_ignored.py": PASSES,
            "tests/test_file.py": is_new + "if NEW: pytest.importorskip('x')\n" + PASSES,
            "tests/test_one.py": is_new + "@pytest.mark.skipif(NEW, reason='new')\n" + PASSES,
            "tests/test_excused.py": is_new + "@pytest.mark.skipif(NEW, reason='new')\n" + PASSES,
            "tests/test_always.py": "import pytest\n@pytest.mark.skip\n" + PASSES,
            "tests/test_cases.py": is_new
            + "@pytest.mark.parametrize('v', [dep.__version__])\ndef test_renamed(v): pass\n"
            + "@pytest.mark.parametrize('n', range(2 - NEW))\ndef test_fewer(n): pass\n",
        }
    )

    result = locked.run("fresh")

    assert result.code == 1
    assert result.errors == {
        "tests/test_cases.py::test_fewer[1]": "not collected",
        "tests/test_file.py::test_other": "skipped: could not import 'x': No module named 'x'",
        "tests/test_ignored.py::test_other": "not collected",
        "tests/test_one.py::test_other": "skipped: new",
    }


def test_latest_alone_notices_what_fresh_has_lost(locked, index):
    index.add("dep", "2.0", GOOD)
    locked.tests(PASSES + "import dep\nif dep.__version__ == '1.0':\n def test_old(): pass")

    assert locked.run("latest").errors == {"tests/test_app.py::test_old": "not collected"}


def test_a_failure_that_the_control_shares_is_red_and_nobodys_fault(locked, index):
    index.add("dep", "2.0", BROKEN)
    locked.tests(TESTS_ANSWER + "def test_own(): assert 1 == 2")

    result = locked.run("fresh")

    shared = {failure["test"]: failure["in_control"] for failure in result.cell["failures"]}
    assert shared == {"tests/test_app.py::test_answer": False, "tests/test_app.py::test_own": True}
    assert (
        "already failing in the control (the lock): no later release is to blame" in result.output
    )


def test_the_control_is_the_last_green_else_the_lock_else_the_commits_date(app, index):
    index.add("dep", "2.0", BROKEN, date="2022-01-01")
    app.commit(date="2021-05-06")
    controls = [app.run("fresh", *QUICKLY).cell["control"]]
    app.lock("dep==1.0")
    index.add("dep", "3.0", GOOD, date="2023-01-01")
    controls.append(app.run("fresh", *QUICKLY).cell["control"])
    controls.append(app.run("fresh", *QUICKLY).cell["control"][:10])

    assert controls == ["as of 2021-05-06", "the lock", "last green"]


def test_a_test_that_passes_in_a_fresh_cell_is_listed_and_not_red(app, tmp_path):
    app.tests(f"""
        import app, pathlib
        def test_sometimes():
            seen = pathlib.Path({str(tmp_path / "seen")!r})
            assert seen.exists() or seen.touch()
    """)

    result = app.run("fresh")

    assert (result.code, result.verdicts) == (0, ["flaky"])
    assert [f["test"] for f in result.cell["flaky"]] == ["tests/test_app.py::test_sometimes"]


def test_a_test_that_passes_only_alone_or_in_another_order_is_not_flaky(app, tmp_path):
    app.write(
        {
            "tests/conftest.py": f"""
                import pathlib
                def pytest_collection_modifyitems(items):
                    seen = pathlib.Path({str(tmp_path / "seen")!r})
                    items.reverse() if seen.exists() else seen.touch()
            """,
            "tests/test_app.py": "s = []\ndef test_a(): s.append(1)\ndef test_b(): assert not s",
        }
    )

    assert app.run("fresh").verdicts == ["failed"]


def test_an_xfail_that_passes_is_good_news(app):
    app.tests("import app, pytest\n@pytest.mark.xfail(strict=True)\n" + PASSES)

    result = app.run("fresh")

    assert (result.code, result.cell["xpassed"]) == (0, ["tests/test_app.py::test_other"])


def test_every_test_gets_a_result_despite_exitfirst_and_workers(app, index):
    index.add_installed("pytest-xdist")
    app.configure('with = "pytest-xdist"\nretries = 0')
    app.write({"tests/pytest.ini": "[pytest]\naddopts = -x -n 1"})
    app.tests(
        "import app\ndef test_a(): raise KeyError(1)\ndef test_b(): raise KeyError(2)\n" + PASSES
    )

    result = app.run("fresh")

    assert result.cell["counts"] == {"failed": 2, "passed": 1}
    assert result.errors["tests/test_app.py::test_b"] == "KeyError: 2"


@pytest.mark.parametrize(("setting", "code"), [("list", 0), ("error", 1)])
def test_new_deprecations_come_with_the_subjects_line(locked, index, setting, code):
    warns = """
        import warnings
        def answer():
            warnings.warn("ancient", DeprecationWarning)
            {}
            return 42
        def expected():
            warnings.warn("expected " + __version__, DeprecationWarning)
    """
    index.add("dep", "1.1", warns.format(""))
    index.add("dep", "2.0", warns.format("warnings.warn('use reply()', DeprecationWarning)"))
    locked.lock("dep==1.1")
    locked.configure(f'deprecations = "{setting}"\nretries = 0')
    locked.tests(
        TESTS_ANSWER
        + "import dep, pytest\ndef test_b():\n with pytest.deprecated_call(): dep.expected()"
    )

    result = locked.run("fresh")

    assert result.code == code
    assert [(d["where"], d["message"]) for d in result.cell["deprecations"]] == [
        ("app/__init__.py:4", "use reply()")
    ]
    assert [f["kind"] for f in result.cell["failures"]] == ["deprecation"] * code


def test_a_deprecation_stays_listed_until_it_is_fixed(locked, index):
    warns = "import warnings; warnings.warn('going', DeprecationWarning)\n" + GOOD
    index.add("dep", "2.0", warns)

    for _ in range(2):
        assert (
            "app/__init__.py:1: DeprecationWarning: going" in locked.run("fresh", *QUICKLY).output
        )


def test_dependencies_that_users_cannot_install_are_red_and_reported(app):
    app.declare("dep>=9")

    result = app.run("fresh", "latest")

    assert (result.code, result.cells[0]["verdict"]) == (1, "uninstallable")
    assert "dep>=9" in Path(result.cells[0]["log"]).read_text()


def test_a_subject_that_does_not_build_is_red(app):
    app.declare(before="raise SystemExit('README is missing')")

    result = app.run("fresh")

    assert (result.code, result.verdicts) == (1, ["uninstallable"])
    assert "does not build: README is missing" in result.output


def test_test_requirements_that_cannot_be_installed_are_not_the_users_problem(app):
    app.configure(more='[dependency-groups]\ntest = ["absent"]')

    result = app.run("fresh")

    assert (result.code, result.verdicts) == (3, ["uninstallable"])


def test_a_missing_interpreter_is_inconclusive(app):
    result = app.run("fresh", "--python", "3.99")

    assert (result.code, result.verdicts) == (3, ["infrastructure"])
    assert "no Python 3.99 was found" in result.output


def test_what_a_test_prints_stays_text(app):
    noise = r"\x1b[2J[bold] ##[error] \udcff\n::error::x"
    app.configure("retries = 0")
    app.tests(f"import os\ndef test_a():\n os.write(1, b'\\xff')\n raise Exception('{noise}')")

    result = app.run("fresh")

    assert result.code == 1
    assert r"Exception: \x1b[2J[bold]" in result.output
    assert not any(command in result.output for command in ("\x1b", "##[", "\n::"))


def test_last_green_pins_do_not_hide_a_test_that_runs_under_the_lock(app, index):
    index.add("dep", "2.0", GOOD)
    app.tests(f"""{TESTS_ANSWER}\nimport dep, pytest
def test_old():
    if dep.__version__ != "1.0": pytest.xfail("moved")""")
    assert app.run("fresh").code == 0
    app.lock("dep==1.0")

    result = app.run("fresh")

    assert result.errors == {"tests/test_app.py::test_old": "skipped: xfail: moved"}


def test_an_xfail_that_passes_does_not_explain_a_failing_status(app):
    app.write({"tests/conftest.py": "def pytest_sessionfinish(session): session.exitstatus = 1"})
    app.tests("import app, pytest\n@pytest.mark.xfail(strict=True)\n" + PASSES)
    app.configure("retries = 0")

    assert app.run("fresh").code == 1


def test_plugins_that_rerun_tests_or_gate_on_coverage(app, index):
    for plugin in ("pytest-cov", "pytest-rerunfailures"):
        index.add_installed(plugin)
    app.configure('with = ["pytest-cov", "pytest-rerunfailures"]')
    app.write({"pytest.ini": "[pytest]\naddopts = --cov=. --cov-fail-under=100 --reruns 1"})
    app.tests("import app\nseen = []\ndef test_a(): assert seen or seen.append(1)")

    result = app.run("fresh")

    assert (result.code, result.verdicts) == (0, ["flaky"])


def test_cells_that_fight_over_a_file_do_not_make_a_release_look_broken(app, index, tmp_path):
    index.add("dep", "2.0", GOOD)
    index.add("dep", "3.0", GOOD)
    exclusive = f"mkdir {tmp_path}/busy && sleep .4 && rmdir {tmp_path}/busy && cat app/*.py"

    assert app.run("matrix", "--jobs", 3, "--", "sh", "-c", exclusive).code == 0


def test_a_date_before_any_release_is_not_red(app):
    assert app.run("fresh", "--as-of", "2010-01-01", *QUICKLY).code == 3
