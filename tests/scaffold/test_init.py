"""`canary init` adds what is missing, and touches nothing else."""

import subprocess
import sys
import tomllib

import pytest
import yaml
from support.library import Library

from canary.cli import main

SOURCE = "git+https://git.invalid/compat-canary@" + "a" * 40
README = "# app\n```sh\npip install app\n```\n```pycon\n>>> import app\n>>> app.answer()\n42\n```\n"
NOXFILE = "#!/usr/bin/env python\nimport nox\n\n@nox.session\ndef docs(session): pass\n"


@pytest.fixture
def init(app, capsys):
    def run(*arguments):
        assert main(["init", "--project", str(app.folder), *arguments]) == 0
        return capsys.readouterr().out

    return run


def workflows(app):
    return {path.name: path.read_text() for path in (app.folder / ".github/workflows").iterdir()}


def test_it_sets_a_project_up_and_a_second_run_changes_nothing(app, init):
    live = "import pytest\n@pytest.mark.live\ndef test_live(): os.environ['SHOP_API_KEY']"
    app.write({"Readme.md": README, "noxfile.py": NOXFILE, "tests/test_live.py": live})
    pyproject = app.folder / "pyproject.toml"
    pyproject.write_bytes(before := b"# mine\r\n" + pyproject.read_bytes().replace(b"\n", b"\r\n"))
    app.commit()
    app.git("remote", "add", "origin", "git@github.com:Octo/App.git")

    output = init("--source", SOURCE)

    assert "Owner: Octo\n    Repository name: App\n    Workflow name: release.yml" in output
    assert "Environment name: pypi" in output
    assert pyproject.read_bytes().startswith(before)
    assert tomllib.loads(pyproject.read_text())["tool"]["canary"] == {
        "live": {"secrets": ["SHOP_API_KEY"]},
        "release": {"smoke": "tests/smoke.py"},
    }
    assert (app.folder / "tests/smoke.py").read_text().endswith("import app\napp.answer()\n")
    assert sorted(workflows(app)) == ["canary.yml", "live.yml", "pinned.yml", "release.yml"]
    assert all(yaml.safe_load(t)["env"]["CANARY_SOURCE"] == SOURCE for t in workflows(app).values())
    nox = [sys.executable, "-m", "nox", "--script-mode", "none", "--list"]
    sessions = subprocess.run(nox, cwd=app.folder, capture_output=True, text=True).stdout
    assert all(f" {name}" in sessions for name in ("docs", "canary", "release"))
    written = app.contents()
    init("--source", SOURCE)
    assert app.contents() == written


def test_the_users_own_files_stay_and_it_says_what_to_change(app, init):
    publishing = (
        "jobs:\n  go:\n    environment: prod\n    steps:\n      - run: twine upload dist/*\n"
    )
    app.write({".github/workflows/ship.yml": publishing, ".github/workflows/canary.yml": "name: x"})
    app.write({"noxfile.py": NOXFILE.replace("docs", "release")})
    app.configure("timeout = 5")
    before = app.contents()

    output = init()

    assert before.items() <= app.contents().items()
    assert sorted(workflows(app)) == ["canary.yml", "pinned.yml", "ship.yml"]
    for advice in (
        "it has a session named release",
        "canary-release check",
        "Workflow name: ship.yml\n    Environment name: prod",
        "the README has no example. Write tests/smoke.py",
        "left your own .github/workflows/canary.yml alone",
        "Set the repository variable CANARY_SOURCE",
    ):
        assert advice in output


@pytest.mark.parametrize("source", ["git+https://x.invalid/c@main", SOURCE.replace("//", "//a:b@")])
def test_a_source_that_can_move_or_holds_a_password_is_refused(app, source):
    before = app.contents()

    assert main(["init", "--project", str(app.folder), "--source", source]) == 2
    assert app.contents() == before


def test_a_new_package_in_a_repository_and_then_a_second_one(app, capsys):
    app.write({".github/workflows/ci.yml": "# TODO: twine upload some day"})
    app.commit()
    for name in ("one", "two"):
        Library(app.folder / name).write({"README.pdf": b"\xff", "README.assets/a.png": b""})
        assert main(["init", "--project", str(app.folder / name)]) == 0

    assert 'PROJECT: "one"' in workflows(app)["release.yml"]
    output = capsys.readouterr().out
    assert "wrote no workflows, as those here are for one" in output
    assert output.count("Workflow name") == 1
