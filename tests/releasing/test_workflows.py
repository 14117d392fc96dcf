"""The workflows that `canary init` writes, and this repository's own."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import uv
import yaml
from support.actions import Actions
from support.github import GitHub
from support.library import BROKEN, GOOD, QUICKLY, Library

from canary.cli import main
from canary.scaffold import facts
from releasing.warehouse import GITLAB, GITLAB_CLAIMS, identity

ROOT = Path(__file__).parents[2]
# As it was before the fixtures pointed uv at their index: the tool's own dependencies are real.
OUTSIDE = {
    n: v for n, v in os.environ.items() if not n.startswith(("GITHUB_", "ACTIONS_", "TWINE_"))
}
SOURCE = "git+https://git.invalid/compat-canary@" + "a" * 40
LIVE = "import app, os, pytest\n@pytest.mark.live\ndef test_live(): assert os.environ['SHOP_KEY']"


# In place of .github/install.sh, where installing is not what a test is about.
INSTALLED = f"""
    echo {Path(sys.executable).parent} >> "$GITHUB_PATH"
    echo "CANARY_CACHE_DIR=$RUNNER_TEMP/canary" >> "$GITHUB_ENV"
"""


@pytest.fixture
def written(app):
    app.write({"tests/test_live.py": LIVE})
    app.commit()
    assert main(["init", "--project", str(app.folder), "--source", SOURCE]) == 0
    return [*(app.folder / ".github/workflows").iterdir(), *(ROOT / ".github/workflows").iterdir()]


def test_this_repositorys_workflows_come_from_the_templates(tmp_path):
    nox = [sys.executable, "-m", "nox", "--script-mode", "none", "-s", "workflows", "--"]
    subprocess.run([*nox, tmp_path], cwd=ROOT, check=True)

    paths = list(tmp_path.rglob("*.yml"))
    assert len(paths) == 5
    for path in paths:
        own = ROOT / path.relative_to(tmp_path)
        assert own.read_text() == path.read_text(), "run `nox -s workflows`"


def test_a_job_that_can_write_runs_only_code_that_is_pinned_by_hash(written):
    writers = []
    for workflow in (yaml.safe_load(path.read_text()) for path in written):
        assert workflow["permissions"] == {}
        for name, job in workflow["jobs"].items():
            scripts = "\n".join(step.get("run", "") for step in job["steps"])
            used = " ".join(step.get("uses", "") for step in job["steps"])
            assert "${{" not in scripts
            assert all(re.search(r"@[0-9a-f]{40}$|^\./", action) for action in used.split())
            if "write" in job["permissions"].values():
                writers.append(name)
                assert not re.search(r"\b(uvx?|nox|install|canary (run|plan)|check) ", scripts)
                assert not any("python" in step.get("with", {}) for step in job["steps"])
            # The jobs that run today's releases can write any file into a cache.
            if name in writers or "secrets." in str(job) or "release check" in scripts:
                assert "cache/restore" not in used

    assert set(writers) == {"report", "publish", "announce"}


def test_the_newest_python_is_the_newest_that_the_locked_uv_has():
    command = [uv.find_uv_bin(), "python", "list", "--only-downloads", "--no-config"]
    listing = subprocess.check_output(command, text=True)

    assert re.search(r"cpython-(3\.\d+)\.\d+-", listing)[1] >= facts.PYTHONS[-1] >= "3.15"


@pytest.mark.real_index
@pytest.mark.parametrize("python", facts.TOOL_PYTHONS)
def test_the_lock_has_wheels_for(python, tmp_path):
    install = [uv.find_uv_bin(), "pip", "install", "--dry-run", "--target", tmp_path, "--no-build"]
    runner = ["--python-version", python, "--python-platform", "x86_64-manylinux_2_39"]
    lock = ["--require-hashes", "-r", ROOT / ".github/requirements.txt"]

    assert subprocess.call([*install, *runner, *lock], env=OUTSIDE) == 0


@pytest.mark.real_index
@pytest.mark.parametrize("linter", [["actionlint"], ["zizmor", "--offline", "--pedantic"]])
def test_the_workflows_pass(app, written, linter):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    if linter[0] == "zizmor":
        written += [top / ".github/actions/canary/action.yml" for top in (app.folder, ROOT)]

    assert subprocess.call([*linter, *written], env={**os.environ, "PATH": path}) == 0


@pytest.fixture
def github():
    github = GitHub()
    yield github
    github.close()


class Hosted:
    """`app` on GitHub, with the tool in a repository of its own behind an https address."""

    def __init__(self, app, github, folder, *, really_installs=False):
        self.github, self.actions = github, Actions(folder / "actions", app.folder)
        tool = Library(folder / "tool")
        tool.write({".github/install.sh": INSTALLED})
        for name in ("canary", "release", ".github") if really_installs else ():
            ignored = shutil.ignore_patterns("*.pyc")
            shutil.copytree(ROOT / name, tool.folder / name, ignore=ignored, dirs_exist_ok=True)
        tool.commit()
        head = subprocess.check_output(["git", "-C", tool.folder, "rev-parse", "HEAD"], text=True)
        self.source = f"git+https://git.invalid/tool@{head.strip()}"
        (folder / "gitconfig").write_text(
            f'[url "{tool.folder.as_uri()}"]\ninsteadOf = https://git.invalid/tool\n'
        )
        self._variables = {
            **(OUTSIDE if really_installs else os.environ),
            "GIT_CONFIG_GLOBAL": str(folder / "gitconfig"),
        }
        app.commit()
        assert main(["init", "--project", str(app.folder), "--source", self.source]) == 0
        # The stand-in lets nothing download a Python.
        path = app.folder / ".github/workflows/release.yml"
        path.write_text(path.read_text().replace("uv python install", "uv python find"))
        app.release()
        app.git("branch", "--move", "--force", "main")

    def run(self, name, variables=(), **options):
        """The names of the jobs that fail."""
        self.variables = {**self._variables, **self.github.start_run(name), **dict(variables)}
        return self.again(name, **options)

    def again(self, name, **options):
        self.jobs = self.actions.run(name, self.variables, **options)
        failed = [label for label, job in self.jobs.items() if job.failed]
        self.github.end_run("failure" if failed else "success")
        return failed


def test_a_shard_that_runs_out_of_time_still_gives_its_report_and_probes(
    app, index, github, tmp_path
):
    # The search for the cause hangs on the release between.
    index.add("dep", "1.5", f"import time; open({str(tmp_path / 'hung')!r}, 'w'); time.sleep(60)")
    index.add("dep", "2.0", BROKEN)
    app.configure(more=f"[tool.canary]\nretries = 0\ncommand = {json.dumps(QUICKLY[1:])}")
    app.lock("dep==1.0")
    hosted = Hosted(app, github, tmp_path)
    path = app.folder / ".github/workflows/canary.yml"
    path.write_text(path.read_text().replace(" latest matrix published", ""))
    hosted.actions.time_is_up = (tmp_path / "hung").exists

    assert hosted.run("canary.yml") == ["shard 1", "report"]

    assert (tmp_path / "hung").exists()
    assert [issue["title"] for issue in github.open_issues] == ["Failing in fresh: (command)"]
    [cache] = hosted.actions.caches
    assert list((hosted.actions.folder / cache).glob("results/*.json"))


def test_a_first_dry_run_names_the_publisher_whatever_the_gates_say(
    app, github, warehouse, tmp_path, capfd
):
    app.configure(f'repository-url = "{warehouse.url}/legacy/"\nsmoke = "gone.py"')
    hosted = Hosted(app, github, tmp_path)
    capfd.readouterr()

    assert hosted.run("release.yml", inputs={"dry-run": True}) == ["check"]

    said = "the repository owner/app, the workflow release.yml and the environment pypi\n"
    assert said in capfd.readouterr().out


def test_the_gitlab_recipe_runs_the_canary_and_publishes(app, github, warehouse, tmp_path):
    recipe = yaml.safe_load((ROOT / "docs/how-to/gitlab-ci.md").read_text().split("```")[1][4:])
    release = f'smoke = "smoke.py"\nrepository-url = "{warehouse.url}/legacy/"'
    app.configure(release, f"[tool.canary]\ncommand = {json.dumps(QUICKLY[1:])}")
    app.write({"smoke.py": QUICKLY[-1]})
    url, _, commit = Hosted(app, github, tmp_path).source.removeprefix("git+").rpartition("@")
    variables = {
        **os.environ,
        **recipe["variables"],
        **dict.fromkeys(("GITHUB_PATH", "GITHUB_ENV"), os.devnull),
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "TMPDIR": str(tmp_path),
        "GIT_CONFIG_GLOBAL": str(tmp_path / "gitconfig"),
        "CANARY_URL": url,
        "CANARY_COMMIT": commit,
        "GITLAB_CI": "true",
        "CI_COMMIT_TAG": "v1.0",
    }

    for name in ("canary", "check", "publish"):
        script = "\n".join([*recipe["default"]["before_script"], *recipe[name]["script"]])
        tokens = {
            variable: identity(GITLAB, token["aud"], GITLAB_CLAIMS)
            for variable, token in recipe[name].get("id_tokens", {}).items()
        }
        subprocess.run(["bash", "-ec", script], env=variables | tokens, cwd=app.folder, check=True)

    assert all((app.folder / path).exists() for path in recipe["canary"]["artifacts"]["paths"])
    assert sorted(warehouse.files) == ["app-1.0-py3-none-any.whl", "app-1.0.tar.gz"]


@pytest.mark.real_index
def test_their_steps_take_a_project_through_a_break(app, index, github, tmp_path):
    uv_settings = f"""
        [tool.uv]
        required-version = "==0.1"
        index = [{{url = "{index.url}", default = true}}]
        [tool.pytest.ini_options]
        markers = ["live"]
    """
    app.configure(more=uv_settings)
    app.write({"tests/test_live.py": LIVE})
    hosted = Hosted(app, github, tmp_path, really_installs=True)
    index.add("app", "1.0", "from dep import answer", requires=["dep"])

    assert hosted.run("canary.yml") == []
    # There is no lock, so the keys meet the night's last green pins.
    assert hosted.run("live.yml", secrets={"SHOP_KEY": "a-long-secret"}) == []

    index.add("dep", "2.0", BROKEN)
    app.write({"examples/demo.py": "import dep\ndep.answer(loudly=True)"})
    app.commit()
    assert hosted.run("pinned.yml") == ["fresh"]
    assert "1.0 is the last good release" in hosted.jobs["fresh"].summary
    assert "report" in hosted.run("canary.yml")
    titles = [issue["title"] for issue in github.open_issues]
    assert [title[:8] for title in titles] == ["dep 2.0 ", "Examples"]

    index.add("dep", "2.1", GOOD)
    index.listings["dep"][1]["yanked"] = True
    app.declare("dep>=1,!=2.0")
    app.write({"examples/demo.py": "import dep\ndep.answer()"})
    app.commit()
    assert hosted.run("canary.yml", lost=["shard 2"]) == ["shard 2", "report"]
    merged = json.loads((hosted.actions.artifacts / "canary/report.json").read_text())
    assert merged["status"] == "inconclusive"
    assert hosted.again("canary.yml", only_failed=True) == []
    merged = json.loads((hosted.actions.artifacts / "canary/report.json").read_text())
    assert any(cell["cached"] for cell in merged["cells"])
    assert not github.open_issues


@pytest.mark.real_index
def test_their_steps_publish_a_release_and_may_all_run_again(
    app, warehouse, github, index, tmp_path
):
    uv_settings = f'[tool.uv]\nrequired-version = "==0.1"\nindex-url = "{index.url}"'
    app.configure(f'repository-url = "{warehouse.url}/legacy/"\nsmoke = "smoke.py"', uv_settings)
    app.write({"smoke.py": QUICKLY[-1]})
    hosted = Hosted(app, github, tmp_path, really_installs=True)

    failed = hosted.run("release.yml", warehouse.job_variables, lost=["GitHub release"])
    assert failed == ["GitHub release"]
    assert sorted(warehouse.files) == ["app-1.0-py3-none-any.whl", "app-1.0.tar.gz"]
    # All jobs again: the first attempt's files are gone, and the same bytes are built.
    assert hosted.again("release.yml") == []
    created = hosted.actions.calls.read_text().splitlines()[-1]
    assert re.search(
        r"release create v1.0 .*whl .*tar.gz .*--latest=true --prerelease=false", created
    )
