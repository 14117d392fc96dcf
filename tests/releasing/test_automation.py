"""The nox session, and the pins of the jobs that hold a token."""

import subprocess
import sys
import tomllib
from pathlib import Path

from packaging.requirements import Requirement

from canary.project.requirements import read_requirements

ROOT = Path(__file__).parents[2]


def test_the_session_runs_the_check_whatever_the_project_calls_release(app):
    noxfile = "from canary.sessions import add_sessions\nadd_sessions()"
    app.write({"noxfile.py": noxfile, "release.py": ""})
    nox = [sys.executable, "-m", "nox", "-f", app.folder / "noxfile.py", "-s", "release"]

    result = subprocess.run([*nox, "--", "--smoke", "gone.py"], capture_output=True, text=True)

    assert result.returncode == 1
    assert "gone.py does not exist" in result.stdout


def test_the_publish_jobs_pins_meet_the_tools_requirements():
    pins = read_requirements(ROOT / ".github/publish-requirements.txt", ROOT)
    versions = {pin.name: next(iter(pin.specifier)).version for pin in pins}
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]

    for needed in map(Requirement, declared):
        assert needed.name in versions, "run `nox -s pins`"
        assert versions[needed.name] in needed.specifier, "run `nox -s pins`"
