"""One version: the tag, the commit, the files and the index."""

import json
import os
import subprocess

import pytest
from packaging.version import Version
from support import packages
from support.library import Library

from canary.project.tags import Scheme
from releasing.project import DESCRIBED, MANIFEST, SDIST, WHEEL, Project


@pytest.mark.parametrize(
    ("tag", "prefix", "version"),
    [
        ("v1.0.0", None, "1"),
        ("1.0-RC.1", None, "1.0rc1"),
        ("My_App-v2", None, "2"),
        ("my-app/2.1", None, "2.1"),
        ("release-3", None, "3"),
        ("other-v2", None, None),
        ("nightly", None, None),
        ("core/v2", "core/", "2"),
        ("v2", "core/", None),
    ],
)
def test_tags_are_read_as_pep_440(tag, prefix, version):
    assert Scheme("my-app", prefix).version(tag) == (version and Version(version))


def test_of_several_tags_the_one_with_the_name_counts():
    tags = ["v1.0", "libs/my-app/v1.0", "release-1.0", "release-2", "v2", "libs/other/v3"]

    assert list(Scheme("my-app", None).versions(sorted(tags)).items()) == [
        (Version("1.0"), "libs/my-app/v1.0"),
        (Version("2"), "v2"),
    ]


def test_every_disagreement_is_reported_at_once(app, index, monkeypatch):
    app.declare(version="0.69.1")
    app.write({"app/__init__.py": "__version__ = '.'.join(['0', '68'])"})
    app.release("v0.69.2")
    app.git("commit", "--allow-empty", "--message=later")
    app.write({"tests/test_app.py": "changed", "app/forgotten.py": "", "notes.txt": ""})
    index.add("app", "0.69.1")
    monkeypatch.setenv("GITHUB_REF", "refs/tags/v0.69.2")

    result = app.check()

    assert (result.code, result.failed) == (1, {"version"})
    for expected in (
        *("says 0.69.2, but the build 0.69.1", "but HEAD is", "__version__ is '0.68'"),
        *("tests/test_app.py changed", "app/forgotten.py", "holds 0.69.1 with other bytes"),
    ):
        assert expected in result.problems("version")
    assert "notes.txt" not in result.output
    assert not app.dist.exists()


def test_with_no_tag_it_rehearses_from_committed_files_and_loses_nothing_in_dist(app):
    app.write({".gitignore": "ignored.py", "app/ignored.py": "raise SystemExit"})
    app.commit()
    app.write({f"dist/{WHEEL}": "half uploaded", "dist/other.txt": "mine"})

    result = app.check()

    assert (result.code, result.report["tag"]) == (0, None)
    assert "rehearsal" in result.output
    assert "not shipped: app/ignored.py" in result.notes("contents")
    assert "imported, not exercised" in result.output
    assert json.loads((app.dist / MANIFEST).read_text()) == result.report
    assert [file["name"] for file in result.report["files"]] == [WHEEL, SDIST]
    assert [path.read_text() for path in app.dist.glob(".earlier/*/*")] == ["half uploaded"]
    assert (app.dist / "other.txt").read_text() == "mine"


def test_a_project_in_a_monorepo_takes_its_own_tag_and_its_submodule(tmp_path, index):
    app, vendored = Project(tmp_path / "mono" / "libs" / "app"), Library(tmp_path / "vendored")
    vendored.commit()
    app.configure('tag-prefix = "lib/"\nskip-imports = ["app.vendored"]')
    app.write({"smoke.py": "import app.vendored.app\napp.answer()"})
    app.git("init", "../..")
    app.git("-c", "protocol.file.allow=always", "submodule", "add", vendored.folder, "app/vendored")
    app.git("add", "--all")
    app.git("commit", "--message=work")
    for tag in ("lib/1.0.0", "v7"):
        app.git("tag", tag)

    result = app.check("--smoke", app.folder / "smoke.py")

    assert (result.code, result.report["tag"]) == (0, "lib/1.0.0")


def test_a_red_check_takes_back_an_earlier_pass_and_keeps_its_files(checked, warehouse):
    result = checked.check("--tag", "v1.1")

    assert "git has no tag v1.1" in result.problems("version")
    assert {path.name for path in checked.dist.glob(".earlier/*/*")} == {WHEEL, SDIST, MANIFEST}
    dry_run = ("publish", "--dry-run", "--repository-url", warehouse.url)
    assert checked.command(*dry_run).code == 2
    assert checked.command(*dry_run, "--out", *checked.dist.glob(".earlier/*")).code == 0


def test_so_does_one_that_cannot_tell_and_a_script_that_calls_nothing_is_no_exercise(
    checked, tmp_path
):
    (script := tmp_path / "smoke.py").write_text("import app\ndef test_it(): assert False")

    assert checked.check("--smoke", script, "--with", "absent").code == 3
    assert not (checked.dist / MANIFEST).exists()
    assert "not exercised" in checked.check("--smoke", script).problems("smoke")


def test_an_index_that_is_down_is_no_pass_and_no_refusal(app, index):
    app.release()
    index.faults.update({"app": 503, "dep": 503})

    result = app.check()

    assert (result.code, result.failed) == (3, set())
    assert not result.gate("version")["ok"]
    assert not result.gate("install")["ok"]
    assert not app.dist.exists()


def test_a_waived_install_hides_no_wrong_version(app, tmp_path):
    app.declare("dep>=9")
    app.write({"app/__init__.py": '__version__ = "0.9"'})
    app.release()
    name, content = packages.wheel(
        "app", "1.1", {"app/__init__.py": ""}, DESCRIBED, "py3-none-win32"
    )
    app.write({f"wheelhouse/{name}": content})

    result = app.check("--wheels", app.folder / "wheelhouse", "--waive=install", "--reason=now")

    assert result.code == 1
    assert "cannot install it" in result.problems("install")
    assert "__version__ is '0.9'" in result.problems("version")
    assert "holds app 1.1, but the sdist holds app 1.0" in result.problems("version")


@pytest.mark.real_index
def test_versions_that_setuptools_scm_takes_from_git(tmp_path, cache, monkeypatch, warehouse):
    monkeypatch.setenv("CANARY_CACHE_DIR", str(cache))
    app = Project(tmp_path / "app")
    app.write(
        {
            "README.md": "A library.",
            "app/__init__.py": "",
            "pyproject.toml": f"""
                [build-system]
                requires = ["setuptools", "setuptools-scm"]
                build-backend = "setuptools.build_meta"
                [project]
                name = "app"
                readme = "README.md"
                dynamic = ["version"]
                [tool.setuptools]
                packages = ["app"]
                [tool.setuptools_scm]
                [tool.canary.release]
                index-url = "{warehouse.url}/simple"
                imports-only = true
            """,
        }
    )
    app.commit()
    app.git("tag", "v1.0")
    # git describe prefers an annotated tag.
    app.git("tag", "--annotate", "--message=early", "v1.0rc1")

    two_tags, again = app.check(), app.check("--tag", "v1.0")
    assert (two_tags.code, two_tags.report["version"]) == (0, "1.0")
    assert again.report["files"] == two_tags.report["files"]

    app.git("commit", "--allow-empty", "--message=later")
    rehearsal = app.check()
    assert rehearsal.code == 0
    assert "comes from git" in rehearsal.notes("pypi")

    shallow = ["git", "clone", "--depth=1", "--no-tags", app.folder.as_uri(), tmp_path / "shallow"]
    subprocess.run(shallow, check=True)
    result = app.check("--project", tmp_path / "shallow", "--tag", "v1.1")
    assert "this clone is shallow" in result.problems("version")

    app.write({"app/__init__.py": "changed = True"})
    assert "not clean" in app.check().problems("version")


def test_a_repository_that_git_refuses_is_inconclusive(app, monkeypatch):
    app.release()
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")

    result = app.check()

    assert result.code == 3
    assert "dubious ownership" in result.output
