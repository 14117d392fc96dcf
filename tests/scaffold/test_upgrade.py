"""`canary init --source` renews what it wrote, and keeps the user's edits or names them."""

import re
import shutil
from pathlib import Path

import pytest
import yaml

from canary.cli import main
from canary.scaffold import outline
from canary.scaffold.workflows import ACTION

STORED = Path(__file__).parents[1] / "stored/8772e72/init"
OLD, NEW = (f"git+https://git.invalid/compat-canary@{sign * 40}" for sign in "ab")
APT = (
    "      - name: Libraries\n        run: |\n          # For lxml.\n          apt-get install x\n"
)


class Project:
    def __init__(self, folder, capsys):
        self.folder, self.workflows, self._capsys = folder, folder / ".github/workflows", capsys
        folder.mkdir()
        shutil.copy(STORED / "pyproject.txt", folder / "pyproject.toml")

    def init(self, *source):
        assert (
            main(["init", "--project", str(self.folder), *["--source"] * len(source), *source]) == 0
        )
        return self._capsys.readouterr().out

    def edit(self, name, old, new):
        text = self.text(name)
        assert old in text
        (self.workflows / name).write_text(text.replace(old, new, 1))

    def text(self, name):
        return (self.workflows / name).read_text()

    def parsed(self, name):
        return yaml.safe_load(self.text(name))

    def files(self):
        paths = (self.folder / ".github").rglob("*.*")
        return {path.name: path.read_text() for path in paths}


@pytest.fixture
def new(tmp_path, capsys):
    project = Project(tmp_path / "new", capsys)
    project.init(OLD)
    return project


@pytest.fixture
def stored(tmp_path, capsys):
    project = Project(tmp_path / "stored", capsys)
    shutil.copytree(STORED / "workflows", project.workflows)
    shutil.copy(STORED / "noxfile.txt", project.folder / "noxfile.py")
    return project


def test_only_a_source_moves_the_pin(new):
    before = new.files()

    new.init()
    assert new.files() == before
    output = new.init(NEW)

    assert new.files() == {**before, "action.yml": before["action.yml"].replace(OLD, NEW)}
    assert NEW in (new.folder / "noxfile.py").read_text()
    assert f"upgraded {ACTION}" in output


def test_edits_stay_while_the_workflows_follow_the_project(new):
    new.edit("canary.yml", "17 4 * * *", "0 1 * * 1")
    new.edit("canary.yml", "      - run: exec", f"{APT}      - run: exec")
    new.edit("canary.yml", '{PROJECT: "."}', '\n  PROJECT: "."\n  TZ: UTC  # Ours.')
    new.edit("canary.yml", ' --pack "$OUT.tar"', ' --pack "$OUT.tar" --jobs 1')
    new.edit("release.yml", "    environment: pypi\n", "")
    (new.workflows / "canary.yml").rename(new.workflows / "nightly.yml")
    (new.folder / "requirements.lock").write_text("dep==1.0")
    (new.folder / ".gitmodules").touch()

    assert "could not" not in new.init(NEW)

    nightly = new.text("nightly.yml")
    for part in ("0 1 * * 1", f"{APT}      - run: exec", "TZ: UTC # Ours.", "--jobs 1"):
        assert part in nightly
    assert "canary plan pinned fresh" in nightly
    assert "submodules: recursive" in new.text("release.yml")
    assert "environment" not in new.parsed("release.yml")["jobs"]["publish"]
    assert "--check-schedule nightly.yml" in new.text("pinned.yml")
    assert "canary.yml" not in new.files()


def test_a_copy_of_a_workflow_is_upgraded_too(new):
    shutil.copy(new.workflows / "canary.yml", new.workflows / "weekly.yml")
    (new.folder / "requirements.lock").write_text("dep==1.0")

    new.init(NEW)

    assert all("plan pinned fresh" in new.text(name) for name in ("canary.yml", "weekly.yml"))


def test_an_edit_that_clashes_is_named_and_its_file_is_kept(new):
    new.edit("pinned.yml", "canary run fresh", "canary run fresh lowest")
    edited = new.text("pinned.yml")
    (new.folder / "requirements.lock").write_text("dep==1.0")

    output = new.init(NEW)

    assert "could not keep these edits of pinned.yml" in output
    assert "run: canary run fresh lowest" in output
    assert "canary run pinned" in new.text("pinned.yml")
    assert new.text("pinned.yml.orig") == edited


@pytest.mark.parametrize("source", [f'"{OLD}"', "${{ vars.CANARY_SOURCE }}"])
def test_stored_workflows_become_those_of_today(stored, new, source):
    for path in stored.workflows.iterdir():
        stored.edit(path.name, f'"{OLD}"', source)
    before = stored.files()
    assert "left the workflows alone" in stored.init()
    assert stored.files() == before

    assert "could not" not in stored.init(NEW)

    for path in new.workflows.iterdir():  # Whichever Python runs this test.
        path.write_text(re.sub(r'python: "3\.\d+"', 'python: "3.11"', path.read_text()))
    new.init(NEW)
    assert stored.files() == new.files()
    noxfile = (stored.folder / "noxfile.py").read_text()
    assert f"{NEW} ; python_version >= '3.11'" in noxfile
    assert "except ModuleNotFoundError" in noxfile


def test_edits_of_stored_workflows_are_kept_or_named(stored):
    stored.edit("canary.yml", "17 4 * * *", "0 1 * * 1")
    stored.edit("canary.yml", "      - name: Test\n", f"{APT}      - name: Test\n")
    stored.edit("canary.yml", "      - name: Hold", "      - run: make docs\n      - name: Hold")
    stored.edit(
        "canary.yml", 'published --project "$PROJECT" --json', 'lowest --project "$PROJECT" --json'
    )
    stored.edit("canary.yml", "timeout-minutes: 180", "timeout-minutes: 300")
    stored.edit("canary.yml", "name: canary", "name: Nightly  # Ours.")
    stored.edit("canary.yml", "  report:", "  chat:\n    needs: [examples, report]\n  report:")
    stored.edit("pinned.yml", "runs-on: ubuntu-24.04", "runs-on: [self-hosted, big]")
    stored.edit(
        "pinned.yml", "  pull_request:\n", "  pull_request:\n  push:\n    branches:\n    - main\n"
    )
    stored.edit("release.yml", "environment: pypi", "environment:\n      name: production")
    stored.edit("release.yml", '["v*"]', '["ship-*"]')

    output = stored.init(NEW)

    nightly, pinned, release = map(stored.parsed, ("canary.yml", "pinned.yml", "release.yml"))
    assert nightly[True]["schedule"] == [{"cron": "0 1 * * 1"}]
    assert (nightly["name"], nightly["jobs"]["chat"]) == ("Nightly", {"needs": ["report"]})
    assert nightly["jobs"]["shard"]["timeout-minutes"] == 300
    assert f"{APT}      - run: exec canary run" in stored.text("canary.yml")
    assert pinned["jobs"]["test"]["runs-on"] == ["self-hosted", "big"]
    assert pinned[True] == {"pull_request": {}, "push": {"branches": ["main"]}}
    assert release["jobs"]["publish"]["environment"] == {"name": "production"}
    assert release[True]["push"]["tags"] == ["ship-*"]
    assert "Environment name: production" in output
    assert output.count("could not keep") == 1
    assert "in jobs > examples > steps:\n      - run: make docs\n" in output
    upgraded = stored.files()
    assert "latest matrix lowest" in upgraded["canary.yml"]
    assert "left your own" not in stored.init(NEW)
    assert stored.files() == upgraded


def test_examples_that_were_taken_out_stay_out(stored):
    text = stored.text("canary.yml")
    stored.edit("canary.yml", text[text.index("  examples:") : text.index("  report:")], "")

    stored.init(NEW)

    assert "examples" not in stored.text("canary.yml")


@pytest.mark.pure
def test_an_outline_means_what_its_yaml_means():
    own = Path(__file__).parents[2] / ".github"
    for path in (*STORED.rglob("*.yml"), *own.rglob("*.yml")):
        again = "".join(f"{line}\n" for line in outline.lines(outline.parse(path.read_text())))

        assert yaml.safe_load(again) == yaml.safe_load(path.read_text())
