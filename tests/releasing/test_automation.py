"""The nox session, and the pins of the jobs that hold a token."""

import contextlib
import os
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from support import reports
from support.github import TOKEN, GitHub

from canary.project.requirements import read_requirements
from releasing.project import WHEEL

ROOT = Path(__file__).parents[2]


def test_the_session_runs_the_check_whatever_the_project_calls_release(app):
    noxfile = "from canary.sessions import add_sessions\nadd_sessions()"
    app.write({"noxfile.py": noxfile, "release.py": ""})
    nox = [sys.executable, "-m", "nox", "-f", app.folder / "noxfile.py", "-s", "release"]

    result = subprocess.run([*nox, "--", "--smoke", "gone.py"], capture_output=True, text=True)

    assert result.returncode == 1
    assert "gone.py does not exist" in result.stdout


def pinned(lock="publish-requirements.txt"):
    pins = read_requirements(ROOT / ".github" / lock, ROOT)
    return {pin.name: next(iter(pin.specifier)).version for pin in pins}


def test_the_lock_meets_the_tools_requirements():
    versions = pinned("requirements.txt")
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]

    for needed in map(Requirement, declared):
        assert versions.get(needed.name, "0") in needed.specifier, "run `nox -s pins`"


def test_the_publish_jobs_pins_meet_the_tools_requirements():
    versions, pyproject = pinned(), tomllib.loads((ROOT / "pyproject.toml").read_text())
    declared = {r.name: r for r in map(Requirement, pyproject["project"]["dependencies"])}

    for name in pyproject["dependency-groups"]["token-jobs"]:
        needed = declared.get(name, Requirement(name))
        assert needed.name in versions, "run `nox -s pins`"
        assert versions[needed.name] in needed.specifier, "run `nox -s pins`"
    assert not versions.keys() & {"ast-grep-py", "griffelib", "nox", "uv"}


@pytest.fixture
def token_job():
    """Run a program with -v where only the pinned packages can be imported. Returns its trace."""
    pins = pinned().keys() | {"compat-canary"}
    absent = [
        module
        for module, owners in packages_distributions().items()
        if not pins & set(map(canonicalize_name, owners)) and module not in sys.stdlib_module_names
    ]

    def run(program, *arguments):
        script = (
            f"import sys; sys.modules.update(dict.fromkeys({absent}))\n"
            f"from {program}.cli import main; sys.exit(main())"
        )
        command = [sys.executable, "-c", script, *map(str, arguments), "-v"]
        result = subprocess.run(command, capture_output=True, text=True, cwd=ROOT)
        assert result.returncode == 0, result.stderr
        return result.stderr

    assert {"nox", "uv"} <= set(absent)
    return run


def test_publishing_needs_only_the_pins_and_traces_no_secret(
    checked, warehouse, token_job, monkeypatch, tmp_path
):
    for name, value in {**warehouse.job_variables, "HOME": str(tmp_path)}.items():
        monkeypatch.setenv(name, value)
    url = f"{warehouse.url}/legacy/"

    trace = token_job("release", "publish", "--project", checked.folder, "--repository-url", url)

    assert f"POST {warehouse.url}/_/oidc/mint-token" in trace
    assert f"POST {url} with {WHEEL}" in trace
    assert warehouse.tokens
    # An identity is a JWT, and each of those starts alike.
    assert not [s for s in (*warehouse.tokens, "request-token", "eyJ") if s in trace]


def test_reporting_needs_only_the_pins_and_traces_no_secret(token_job, monkeypatch, tmp_path):
    views = [f"--{kind}={tmp_path / kind}" for kind in ("json", "html", "junit")]
    (tmp_path / "green").write_bytes(reports.report(reports.cell("2.0")).to_json())
    with contextlib.closing(GitHub()) as github:
        for name, value in github.start_run().items():
            monkeypatch.setenv(name, value)

        (tmp_path / "audit").write_text('{"findings": [], "problems": []}')
        monkeypatch.setenv("CANARY_CACHE_DIR", str(tmp_path / "cache"))

        token_job("canary", "cache", "--unpack", tmp_path)
        token_job("canary", "report", tmp_path / "green", "--audit", tmp_path / "audit", *views)
        trace = token_job("canary", "notify", tmp_path / "json")

    assert f"GET {os.environ['GITHUB_API_URL']}/repos/" in trace
    assert TOKEN not in trace
