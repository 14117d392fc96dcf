"""A release is green only once its code has been called, by a script or by its own tests."""

import pytest
from support.library import USES_DEP


@pytest.fixture
def app(app):
    app.configure("imports-only = false")
    return app


def test_the_projects_tests_stand_in_for_a_script(app):
    app.release()

    result = app.check()

    assert result.code == 0
    assert result.gate("smoke")["summary"].startswith("1 test passed on Python")


def test_a_pytest_plugin_is_seen_to_be_called(app):
    points = "app-1.0.dist-info/entry_points.txt"
    app.declare(ship=["app/*", points])
    app.write({points: "[pytest11]\napp = app"})
    app.release()

    assert app.check().code == 0


def test_a_fault_in_the_package_refuses_even_if_the_last_release_had_it(app, index):
    code = "def answer():\n    return undefined"
    index.add("app", "0.9", code)
    app.configure("imports-only = false", "[tool.canary]\nretries = 0")
    app.write({"app/__init__.py": code})
    app.release()

    result = app.check()

    assert (result.code, result.failed) == (1, {"smoke"})
    assert "at app/__init__.py:2: NameError" in result.problems("smoke")


@pytest.mark.parametrize(("before", "code"), [("42", 1), ("41", 3)])
def test_the_last_release_says_whose_fault_a_failure_is(app, index, before, code):
    index.add("app", "0.9", f"def answer(): return {before}")
    command = 'command = ["python", "-c", "import app; assert app.answer() == 42"]'
    app.configure("imports-only = false", f"[tool.canary]\n{command}")
    app.write({"app/__init__.py": "def answer(): return 41"})
    app.release()

    result = app.check()

    assert result.code == code
    assert ("passes with 0.9" if code == 1 else "cannot tell") in result.problems("smoke")


def test_tests_that_skip_or_only_import_prove_nothing(app):
    app.tests(
        "import app, pytest\ndef test_it(): assert app\ndef test_key(): pytest.skip('no key')"
    )
    app.release()

    result = app.check()

    assert result.code == 3
    assert "the tests called no function of the package" in result.problems("smoke")


def test_a_few_tests_that_lack_a_file_of_their_own_count_as_skipped(app):
    app.configure("imports-only = false", "[tool.canary]\nretries = 0")
    app.tests("""
        import app, pytest
        @pytest.mark.parametrize("n", range(10))
        def test_it(n): assert app.answer()
        def test_docs(): open("docs/index.rst")
    """)
    app.release()

    result = app.check()

    assert result.gate("smoke")["summary"].startswith("10 tests passed and 1 skipped")


def test_with_neither_it_takes_a_waiver_or_a_setting(app):
    (app.folder / "tests/test_app.py").unlink()
    app.release()

    result = app.check()
    assert result.code == 3
    assert "`smoke` in [tool.canary.release]" in result.problems("smoke")
    assert "ready to publish" not in result.output

    assert app.check("--waive", "smoke", "--reason", "urgent").code == 0

    app.configure("imports-only = true")
    app.release()
    result = app.check()
    assert result.code == 0
    assert "smoke     skipped" in result.output
    assert "though it was not exercised" in result.output


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("print('fine')", "never reached the package"),
        ("import app\nprint(app.ANSWER)\ndef test(): app.answer()", "called no function"),
        ("import os, sys\nos.system(sys.executable + ' -c \"import app; app.answer()\"')", None),
    ],
)
def test_a_script_has_to_call_the_package(app, script, words):
    app.write({"app/__init__.py": f"{USES_DEP}ANSWER = answer()", "smoke.py": script})
    app.release()

    result = app.check("--smoke", app.folder / "smoke.py")

    assert result.code == (3 if words else 0)
    assert (words or "") in result.problems("smoke")


def test_a_script_that_lacks_an_extra_gets_the_name_and_the_line(app, index):
    index.add("fast", "1.0")
    app.declare(extras={"speed": ["fast"]})
    error = f"This feature is not available {'at all ' * 30}here.\\nIt needs `fast`."
    app.write({"app/__init__.py": f"def go(): raise OSError('{error}')"})
    app.write({"smoke.py": "import app\napp.go()"})
    app.release()

    problems = app.check("--smoke", app.folder / "smoke.py").problems("smoke")

    assert "It needs `fast`" in problems
    assert 'with = ["app[speed]"]' in problems


def test_a_gate_that_checked_nothing_does_not_say_passed(app):
    app.declare(ship=[])
    app.configure('unshipped = ["app"]')
    app.release()
    assert "install   skipped  it installs" in app.check().output

    app.declare(before="raise SystemExit(1)")
    app.release()
    assert "smoke     unknown" in app.check().output
