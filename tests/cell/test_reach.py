"""A pass is green only if tests ran, and got to the subject and the upstreams that were named."""

import pytest
from support import packages
from support.library import GOOD, QUICKLY, TESTS_ANSWER

CASE = "import app, unittest\nclass Case(unittest.TestCase):\n def test_a(self):\n  {}"
SUBTESTS = CASE.format("for n in range(3):\n   with self.subTest(n): {} and self.skipTest('no')")


@pytest.mark.parametrize(
    ("command", "code"),
    [
        (["true"], "subject-not-reached"),
        (["python", "-c", "import dep"], "subject-not-reached"),
        (["python", "-m", "unittest"], "nothing-ran"),
        (["python", "-m", "unittest", "skipping"], "nothing-ran"),
        (["python", "-m", "unittest", "whole"], "nothing-ran"),
        (["python", "-m", "pytest", "-qq", "--color=yes", "skipping.py"], "nothing-ran"),
        (["pytest", "--collect-only"], "nothing-ran"),
    ],
)
def test_a_command_that_tests_nothing_is_inconclusive(app, command, code):
    skips = "pass\n @classmethod\n def setUpClass(cls): raise unittest.SkipTest('no server')"
    app.write(
        {"skipping.py": CASE.format("self.skipTest('later')"), "whole.py": CASE.format(skips)}
    )

    result = app.run("fresh", *["--with", "pytest"] * ("pytest" in command), "--", *command)

    assert (result.code, result.codes - {"passed"}) == (3, {code})


@pytest.mark.parametrize(
    "command",
    [
        ["python", "-c", "import ast; ast.parse(open('app/__init__.py').read())"],
        ["grep", "-q", "answer", "app/__init__.py"],
        ["python", "-c", "import app, os; os._exit(0)"],
        ["python", "-m", "unittest", "passing"],
        ["python", "-m", "unittest", "subtests"],
    ],
    ids=["a checker", "a checker that is not Python", "a sudden end", "unittest", "a subtest"],
)
def test_a_command_that_reads_or_imports_the_subject_counts(app, command):
    app.write({"passing.py": CASE.format("pass"), "subtests.py": SUBTESTS.format("n == 2")})

    # The second run takes over files that have been read before.
    assert [app.run("fresh", "--no-cache", "--", *command).code for _ in range(2)] == [0, 0]


def test_tests_that_never_import_the_subject_are_inconclusive(app):
    app.tests("def test_nothing(): pass")

    assert app.run("fresh").codes == {"passed", "subject-not-reached"}


def test_an_upstream_that_was_named_has_to_be_reached(app, index):
    index.add("idle", "1.0")
    app.declare("dep", "idle")

    named = app.run("latest", "--upstream", "idle", *QUICKLY)

    assert (named.code, named.codes) == (3, {"passed", "upstream-not-reached"})
    assert app.run("latest", "matrix", *QUICKLY).code == 0


def test_an_xfail_that_comes_into_force_is_a_lost_test(app, index):
    index.add("dep", "1.1", f"{GOOD}\nf = 1")
    index.add("dep", "2.0", GOOD)
    app.lock("dep==1.1")
    app.configure("retries = 0")
    app.tests(f"""{TESTS_ANSWER}import dep, pytest
@pytest.mark.xfail(not hasattr(dep, "f"), reason="gone")
def test_f(): dep.f
@pytest.mark.xfail
def test_shaky(): dep.f""")

    assert app.run("fresh").errors == {"tests/test_app.py::test_f": "skipped: xfail: gone"}


@pytest.mark.parametrize(("skips", "code"), [("n == 2", 0), ("n and app.dep.__version__ > '2'", 1)])
def test_a_skipped_subtest_counts_only_if_the_control_runs_it(app, index, skips, code):
    index.add("dep", "2.0", GOOD)
    app.lock("dep==1.0")
    app.configure("retries = 0")
    app.tests(SUBTESTS.format(skips))

    assert app.run("fresh").code == code


def test_without_a_live_lane_a_live_marker_means_nothing(app):
    app.write({"pytest.ini": "[pytest]\nmarkers = live: redraws in place"})
    app.tests(f"{TESTS_ANSWER}import pytest\n@pytest.mark.live\ndef test_live(): pass")

    assert app.run("fresh").cell["counts"] == {"passed": 2}


def test_live_tests_that_skip_beside_a_missing_secret_are_inconclusive(app, monkeypatch):
    monkeypatch.setenv("ONE", "a-long-secret")
    monkeypatch.delenv("TWO", raising=False)
    app.lock("dep==1.0")
    app.configure(more='[tool.canary.live]\nsecrets = ["ONE", "TWO"]')
    app.tests(f"{TESTS_ANSWER}import pytest\ndef test_two(): pytest.skip('no key')")

    assert app.run("live").codes == {"passed", "missing-secret"}


@pytest.mark.parametrize("runner", ["pytest", "unittest"])
def test_a_test_that_a_command_newly_skips_is_lost(app, index, runner):
    index.add("dep", "2.0", "")
    app.lock("dep==1.0")
    skip = "@unittest.skipUnless(hasattr(app.dep, 'answer'), 'gone')"
    app.write({"some.py": CASE.format(f"pass\n {skip}\n def test_b(self): app.answer()")})
    command = ("fresh", "--with", "pytest", "--", "python", "-m", runner, "some.py")

    app.configure("retries = 0")
    assert app.run(*command).errors["(command)"].endswith("test_b: skipped: gone")
    app.configure('may-skip = ["*test_b"]')
    assert app.run(*command).code == 0


def test_an_upstream_that_is_only_a_program_is_reached_through_a_shell(app, index):
    script = {"tool-1.0.data/scripts/tool": "#!/bin/sh\necho 42\n"}
    index.add_file("tool", *packages.wheel("tool", "1.0", script))
    app.declare("dep", "tool")
    check = "import app, os; assert not os.system('cd . && tool')"

    assert app.run("latest", "--upstream", "tool", "--", "python", "-c", check).code == 0
