"""Whether users have what main has."""

import pytest
from support.library import USES_DEP

PROJECT = '[project]\nname = "app"\nversion = "0.2.0"'


def publish(index):
    index.add("app", "0.2.0", files={"app/__init__.py": USES_DEP}, requires=["dep >= 1"])


@pytest.fixture
def status(app, tmp_path):
    app.git("init", "--initial-branch=main")
    app.git("init", "--bare", tmp_path / "remote")
    app.git("remote", "add", "origin", tmp_path / "remote")
    app.configure(more=PROJECT)
    app.declare(version="0.2.0")
    app.commit()

    def run():
        result = app.command("status")
        return result.code, result.report["message"] if result.report else result.output

    return run


def test_each_step_from_main_to_the_index(app, index, status):
    index.add("app", "0.1.5")
    assert status() == (1, "main is 0.2.0, the index serves 0.1.5, tag v0.2.0 was never pushed")

    app.git("tag", "v0.2.0")
    assert status()[1].endswith("never pushed; it exists only here")

    app.git("push", "origin", "v0.2.0")
    assert status()[1].endswith("was pushed, but its release has not reached the index")

    publish(index)
    app.write({"docs/guide.md": "", "tests/test_more.py": "", "smoke.py": ""})
    app.configure('smoke = "smoke.py"', PROJECT)
    app.commit()
    assert status() == (0, "main is 0.2.0, the index serves 0.2.0, users have what main has")

    app.write({"app/fix.py": ""})
    app.commit()
    app.git("checkout", "--detach", "v0.2.0")
    differs = "main is 0.2.0, the index serves 0.2.0, main differs from it in app/fix.py"
    assert status() == (1, differs)

    app.git("tag", "--force", "v0.2.0", "main")
    assert status() == (1, differs)


def test_a_changed_bound_is_unreleased_work_and_no_tag_is_needed(app, index, status):
    publish(index)
    assert status()[0] == 0

    app.declare("dep>=1,<2", version="0.2.0")
    app.commit()
    assert status()[1].endswith("main differs from it in the dependencies")


def test_a_yanked_release_is_not_served(index, status):
    index.add("app", "0.2.0", yanked=True)

    assert status() == (1, "main is 0.2.0, the index serves nothing, 0.2.0 was yanked")


def test_a_version_that_only_the_backend_knows(app, status):
    app.configure()
    app.declare()
    app.commit()

    assert status()[1].startswith("main is 1.0, ")


def test_it_cannot_tell_without_the_files_or_the_index(index, status):
    publish(index)
    index.faults["app-0.2.0"] = 503
    assert status()[0] == 3

    index.faults["app"] = 503
    assert status()[0] == 3


def test_an_index_that_is_ahead_is_not_green(app, index, status):
    app.git("tag", "v0.2.0")
    index.add("app", "0.2.0")
    index.add("app", "0.3.0")

    assert status()[0] == 3


def test_twines_variable_names_the_index(index, status, warehouse, monkeypatch):
    index.add("app", "0.1.5")
    monkeypatch.setenv("TWINE_REPOSITORY_URL", f"{warehouse.url}/legacy/")

    assert "the index serves nothing" in status()[1]
