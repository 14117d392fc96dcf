"""The nox session, and what keeps this project's release workflow safe."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

import yaml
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


def test_only_the_job_that_installs_by_hash_has_an_identity():
    workflow = yaml.safe_load((ROOT / ".github/workflows/release.yml").read_text())
    jobs = workflow["jobs"]
    steps = [step for job in jobs.values() for step in job["steps"]]
    scripts = "\n".join(step.get("run", "") for step in jobs["publish"]["steps"])

    assert workflow["permissions"] == {}
    assert [name for name, job in jobs.items() if "id-token" in job["permissions"]] == ["publish"]
    assert jobs["publish"]["environment"] == "pypi"
    assert re.findall(r" install (\S+)", scripts) == ["--require-hashes"]
    assert all(re.search(r"@[0-9a-f]{40}$", step["uses"]) for step in steps if "uses" in step)
    assert not any("${{" in step.get("run", "") for step in steps)


def test_the_publish_jobs_pins_meet_the_tools_requirements():
    pins = read_requirements(ROOT / ".github/publish-requirements.txt")
    versions = {pin.name: next(iter(pin.specifier)).version for pin in pins}
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]

    for needed in map(Requirement, declared):
        assert needed.name in versions, "run `nox -s pins`"
        assert versions[needed.name] in needed.specifier, "run `nox -s pins`"
