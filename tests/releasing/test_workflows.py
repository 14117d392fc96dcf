"""The workflows that `canary init` writes, and this repository's own."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from support.actions import Actions
from support.github import GitHub
from support.library import BROKEN, GOOD, Library

from canary.cli import main

ROOT = Path(__file__).parents[2]
# As it was before the fixtures pointed uv at their index: the tool's own dependencies are real.
OUTSIDE = {
    n: v for n, v in os.environ.items() if not n.startswith(("GITHUB_", "ACTIONS_", "TWINE_"))
}
SOURCE = "git+https://git.invalid/compat-canary@" + "a" * 40
LIVE = "import app, os, pytest\n@pytest.mark.live\ndef test_live(): assert os.environ['SHOP_KEY']"


@pytest.fixture
def written(app):
    """With a source, and with a variable in its place."""
    app.write({"tests/test_live.py": LIVE})
    assert main(["init", "--project", str(app.folder)]) == 0
    folder = app.folder / ".github/workflows"
    (folder / "canary.yml").rename(folder / "canary-from-a-variable.yml")
    for name in ("pinned.yml", "live.yml", "release.yml"):
        (folder / name).unlink()
    assert main(["init", "--project", str(app.folder), "--source", SOURCE]) == 0
    return [*folder.iterdir(), *(ROOT / ".github/workflows").iterdir()]


def test_this_repositorys_workflows_come_from_the_templates(tmp_path):
    nox = [sys.executable, "-m", "nox", "--script-mode", "none", "-s", "workflows", "--"]
    (written := tmp_path / "written").mkdir()
    subprocess.run([*nox, written], cwd=ROOT, check=True)

    assert len(list(written.iterdir())) == 4
    for path in written.iterdir():
        own = ROOT / ".github/workflows" / path.name
        assert own.read_text() == path.read_text(), "run `nox -s workflows`"


def test_a_job_that_can_write_runs_only_code_that_is_pinned_by_hash(written):
    writers = []
    for workflow in (yaml.safe_load(path.read_text()) for path in written):
        assert workflow["permissions"] == {}
        for name, job in workflow["jobs"].items():
            scripts = "\n".join(step.get("run", "") for step in job["steps"])
            assert "${{" not in scripts
            assert all(re.search(r"@[0-9a-f]{40}$", s["uses"]) for s in job["steps"] if "uses" in s)
            if "write" in job["permissions"].values():
                writers.append(name)
                assert not re.search(r"\b(uvx?|nox|canary (run|plan)|release check) ", scripts)
                assert scripts.count(" install ") == scripts.count("--require-hashes")

    assert set(writers) == {"report", "publish", "announce"}


@pytest.mark.real_index
@pytest.mark.parametrize("linter", [["actionlint"], ["zizmor", "--offline", "--pedantic"]])
def test_the_workflows_pass(written, linter):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

    assert subprocess.call([*linter, *written], env={**os.environ, "PATH": path}) == 0


@pytest.fixture
def github():
    github = GitHub()
    yield github
    github.close()


@pytest.fixture
def source(tmp_path):
    """This tool in a repository of its own."""
    tool = Library(tmp_path / "tool")
    shutil.rmtree(tool.folder)
    for name in ("canary", "release", ".github"):
        shutil.copytree(ROOT / name, tool.folder / name, ignore=shutil.ignore_patterns("*.pyc"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tool.folder)
    tool.commit()
    head = subprocess.check_output(["git", "-C", tool.folder, "rev-parse", "HEAD"], text=True)
    return f"git+{tool.folder.as_uri()}@{head.strip()}"


@pytest.mark.real_index
def test_their_steps_take_a_project_through_a_break_and_a_release(
    app, index, warehouse, github, source, tmp_path
):
    uv_index = f'[[tool.uv.index]]\nurl = "{index.url}"\ndefault = true\n'
    pytest_settings = '[tool.pytest.ini_options]\nmarkers = ["live"]\n'
    app.configure(f'repository-url = "{warehouse.url}/legacy/"', uv_index + pytest_settings)
    app.write({"tests/test_live.py": LIVE})
    app.lock("dep==1.0")
    app.commit()
    assert main(["init", "--project", str(app.folder), "--source", source]) == 0
    app.release()
    app.git("branch", "--move", "--force", "main")
    index.add("app", "1.0", "from dep import answer", requires=["dep"])
    actions = Actions(tmp_path / "actions", app.folder)

    def run(name, variables=(), **options):
        given = {**OUTSIDE, **github.start_run(name), **dict(variables)}
        jobs = actions.run(name, given, **options)
        failed = [label for label, job in jobs.items() if job.failed]
        github.end_run("failure" if failed else "success")
        return jobs, failed

    assert run("pinned.yml")[1] == []
    assert run("live.yml", secrets={"SHOP_KEY": "a-long-secret"})[1] == []

    index.add("dep", "2.0", BROKEN)
    jobs, failed = run("canary.yml")
    assert "report" in failed
    assert "2.0" in jobs["report"].summary
    assert [issue["title"] for issue in github.open_issues if "dep 2.0" in issue["title"]]

    index.add("dep", "2.1", GOOD)
    index.listings["dep"][1]["yanked"] = True
    assert run("canary.yml", lost=["shard 2"])[1] == ["shard 2", "report"]
    merged = json.loads((actions.artifacts / "canary/report.json").read_text())
    assert (merged["status"], len(github.open_issues)) == ("inconclusive", 1)
    assert any(cell["cached"] for cell in merged["cells"])
    assert run("canary.yml")[1] == []
    assert not github.open_issues

    assert run("release.yml", warehouse.job_variables)[1] == []
    assert sorted(warehouse.files) == ["app-1.0-py3-none-any.whl", "app-1.0.tar.gz"]
    assert "gh release edit v1.0 --draft=false --latest=true" in actions.calls.read_text()
