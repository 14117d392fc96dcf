"""A noxfile gets the sessions from one import and one call."""

import subprocess
import sys

import pytest
from support.library import BROKEN, QUICKLY


@pytest.fixture
def nox(app):
    app.write({"noxfile.py": "from canary.sessions import add_sessions\nadd_sessions()"})

    def run(*arguments):
        command = [sys.executable, "-m", "nox", "-f", app.folder / "noxfile.py", *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    return run


def test_the_canary_is_red_for_an_example_that_no_test_runs(nox, app):
    app.write({"examples/demo.py": "import dep\ndep.answer(loudly=True)"})

    result = nox("--", "fresh", *QUICKLY)

    assert result.returncode == 1
    assert all(line.startswith("nox > ") for line in result.stderr.splitlines() if " > " in line)
    assert "examples/demo.py:2: dep.answer() takes no keyword `loudly`" in result.stdout


def test_only_green_is_a_success(nox, index):
    index.add("dep", "2.0", BROKEN, date="2022-01-01")

    green = nox("--", "--as-of", "2021-01-01", *QUICKLY)
    others = nox("-s", "matrix", "pinned", "live", "--", *QUICKLY)

    assert green.returncode == 0
    assert "latest" in green.stdout
    assert others.returncode == 1
    for ending in ("matrix aborted: red", "pinned aborted: inconclusive", "live aborted: incon"):
        assert ending in others.stderr


def test_v_goes_through_nox(nox):
    result = nox("-s", "matrix", "--", "-v", *QUICKLY)

    assert result.returncode == 0
    assert "GET http://" in result.stderr
