"""`canary init` adds what is missing, and touches nothing else."""

import fnmatch
import subprocess
import sys
import tomllib

import pytest
import yaml
from nox.project import load_toml
from packaging.requirements import Requirement
from support.library import Library

from canary.cli import main
from canary.scaffold.workflows import ACTION

SOURCE = "git+https://git.invalid/compat-canary@" + "a" * 40
NEWER = SOURCE.replace("aaaa", "bbbb")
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
    everything = "".join(path.read_text() for path in (app.folder / ".github").rglob("*.yml"))
    assert everything.count(SOURCE) == 1
    assert len(everything.splitlines()) <= 200
    # A pull request from a fork gets no variables.
    assert "vars." not in everything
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
        "until you run `canary init --source",
    ):
        assert advice in output


@pytest.mark.parametrize(
    "source",
    [
        "git+https://x.invalid/c@main",
        *(SOURCE.replace("https://", start) for start in ("https://a:b@", "https://token@")),
        *(SOURCE.replace("https://", start) for start in ("file:///", "ssh://git@", "ssh://")),
    ],
)
def test_a_source_that_can_move_or_that_no_runner_can_fetch_is_refused(app, source):
    before = app.contents()

    assert main(["init", "--project", str(app.folder), "--source", source]) == 2
    assert app.contents() == before


def test_a_new_package_in_a_repository_and_then_a_second_one(app, capsys):
    app.write({".github/workflows/ci.yml": "# TODO: twine upload some day"})
    app.commit()

    def init(name, *arguments):
        assert main(["init", "--project", str(app.folder / name), *arguments]) == 0

    for name in ("one", "two"):
        library = Library(app.folder / name)
        library.write({"README.pdf": b"\xff", "README.assets/a.png": b""})
        library.write({"setup.cfg": f"[metadata]\nname = Lib.{name}"})
    init("one", "--source", SOURCE)
    init("two")

    assert "Workflow name: release-lib-two.yml" in capsys.readouterr().out
    found = {
        name: yaml.safe_load(text) for name, text in workflows(app).items() if name != "ci.yml"
    }
    assert {name: workflow["env"]["PROJECT"] for name, workflow in found.items()} == {
        f"{kind}{suffix}.yml": folder
        for kind in ("pinned", "canary", "release")
        for suffix, folder in (("", "one"), ("-lib-two", "two"))
    }
    assert len({workflow["concurrency"]["group"] for workflow in found.values()}) == 6
    assert found["release-lib-two.yml"][True]["push"]["tags"] == ["lib-two-v[0-9]*"]
    assert "--check-schedule canary-lib-two.yml" in workflows(app)["pinned-lib-two.yml"]
    before = workflows(app)
    init("two", "--source", NEWER)
    assert workflows(app) == before
    for name in (ACTION, "one/noxfile.py", "two/noxfile.py"):
        assert NEWER in (app.folder / name).read_text()


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"data/.gitattributes": "*.bin filter=lfs -text"}, "lfs: true"),
        ({".gitmodules": ""}, "submodules: recursive"),
        ({"pyproject.toml": '[project]\nrequires-python = ">=3.9"'}, "--no-config 3.9 3.15\n"),
        ({"pyproject.toml": '[tool.poetry.dependencies]\npython = "^3.10"'}, " 3.10 3.15\n"),
        ({"pyproject.toml": '[tool.poetry.dependencies]\npython = "~3.12"'}, 'python: "3.12"'),
        ({"setup.cfg": "[options]\npython_requires = >=3.9, <3.13"}, " 3.9 3.12\n"),
        ({"setup.py": "setup(python_requires='>=3.10')"}, " 3.10 3.15\n"),
    ],
)
def test_the_workflows_fit_the_project(app, init, files, expected):
    app.write(files)
    app.commit()

    init("--source", SOURCE)

    assert expected in workflows(app)["release.yml"]


@pytest.mark.parametrize("spelling", ["{}", "v{}", "release-{}", "app/v{}", "App_{}", "app@{}"])
def test_the_next_tag_starts_a_release_in_the_spelling_of_the_last(app, init, spelling):
    app.write({"setup.cfg": "[metadata]\nname = app"})
    app.commit()
    app.git("tag", spelling.format("0.9.0-rc1"))

    init("--source", SOURCE)

    filters = yaml.safe_load(workflows(app)["release.yml"])[True]["push"]["tags"]
    assert any(fnmatch.fnmatchcase(spelling.format("1.0"), pattern) for pattern in filters)
    assert not any(fnmatch.fnmatch("vendor-1.0", pattern) for pattern in filters)


def test_the_users_sessions_still_run_where_the_tool_cannot(app, init):
    app.write({"noxfile.py": NOXFILE.replace("session\n", "session(python=False)\n")})

    init("--source", SOURCE)

    header = load_toml(app.folder / "noxfile.py")
    needed = map(Requirement, header["dependencies"])
    old = {"python_version": "3.10"}
    assert [r.name for r in needed if not r.marker or r.marker.evaluate(old)] == ["nox"]
    assert "requires-python" not in header
    without = "import sys, nox.__main__; sys.modules['canary'] = None; nox.__main__.main()"
    nox = [sys.executable, "-c", without, "--script-mode", "none", "-s", "docs"]
    assert subprocess.call(nox, cwd=app.folder) == 0
