import subprocess

import pytest
import uv
from support import packages
from support.library import BROKEN, GOOD, QUICKLY

PROJECT = '[project]\nname = "app"\nversion = "1.0"\ndependencies = ["dep>=1"]\n'
NOWHERE = 'sys_platform == "nowhere"'


def run_uv(app, *arguments):
    subprocess.run([uv.find_uv_bin(), *arguments], cwd=app.folder, check=True, capture_output=True)


@pytest.mark.parametrize(
    "files",
    [
        {"requirements.lock": b"\xef\xbb\xbf# pins\r\n-e .\r\nDep==1.0 \\\r\n --hash=md5:0\r\n"},
        {"requirements.lock": "-r in/more.txt # x", "in/more.txt": f"dep==1.0\ndep==2; {NOWHERE}"},
        {"pdm.lock": '[[package]]\nname = "dep"\nversion = "1.0"'},
        {
            "poetry.lock": '[[package]]\nname = "dep"\nversion = "1.0"\n'
            f'[[package]]\nname = "dep"\nversion = "2.0"\nmarkers = {NOWHERE!r}'
        },
    ],
    ids=["saved-on-windows", "includes-and-markers", "pdm", "poetry"],
)
def test_pinned_reads_each_kind_of_lock(app, index, files):
    index.add("dep", "2.0", BROKEN)
    app.write(files)

    result = app.run("pinned", *QUICKLY)

    assert (result.code, result.versions()) == (0, ["1.0"])


def test_pinned_reads_a_pylock_and_installs_a_release_yanked_since(app, index):
    app.write({"requirements.in": "dep"})
    run_uv(app, "pip", "compile", "requirements.in", "-o", "pylock.toml")
    index.listings["dep"][0]["yanked"] = True
    index.add("dep", "2.0", BROKEN)

    assert app.run("pinned", *QUICKLY).versions() == ["1.0"]


def test_only_pinned_follows_the_sources_of_a_uv_lock(app):
    source = packages.source_tree("dep", "1.7")
    source["pyproject.toml"] += '[project]\nname = "dep"\nversion = "1.7"'
    app.write(
        {f"vendor/{name}": text for name, text in {**source, "dep/__init__.py": GOOD}.items()}
    )
    app.configure(more=PROJECT + '[tool.uv.sources]\ndep = { path = "vendor" }')
    run_uv(app, "lock")
    before = app.contents()

    result = app.run("pinned", "fresh", *QUICKLY)

    assert (result.code, result.versions()) == (0, ["1.7", "1.0"])
    assert app.contents() == before


def test_pinned_follows_a_source_to_an_explicit_index(app, index, monkeypatch):
    app.configure(
        more=f'{PROJECT}[tool.uv.sources]\ndep = {{ index = "own" }}\n'
        f'[[tool.uv.index]]\nname = "own"\nurl = "{index.url}"\nexplicit = true'
    )
    monkeypatch.setenv("UV_DEFAULT_INDEX", f"{index.url}/empty")
    run_uv(app, "lock")

    result = app.run("pinned", *QUICKLY)

    assert (result.code, result.versions()) == (0, ["1.0"])


def test_pinned_is_inconclusive_without_a_lock_or_with_one_that_lacks_an_upstream(app):
    no_lock = app.run("pinned")
    app.lock("unrelated==1.0")
    stale = app.run("pinned", *QUICKLY)

    assert (no_lock.code, stale.code) == (3, 3)
    assert "the lock lacks dep" in stale.output


def test_a_lock_for_another_release_of_the_subject_does_not_count(app, index):
    index.add("app", "0.9", GOOD, requires=["dep"])
    app.lock("app==1.0", "dep==1.0")

    result = app.run("--subject", "app==0.9", *QUICKLY)

    assert (result.code, [cell["lane"] for cell in result.cells]) == (0, ["fresh", "latest"])
    assert "requirements.lock is for app 1.0, not for app 0.9" in result.output
    assert result.cells[0]["control"] == "as of 2020-01-01"


def test_a_lock_for_another_index_is_not_installed_from_this_one(app, index):
    app.lock(f"--index-url {index.url}/private", "dep==1.0")
    other = app.run("--lock", app.folder / "requirements.lock", *QUICKLY)
    app.lock(f"--index-url {index.url}", "dep==1.0")

    assert (other.code, app.run("pinned", *QUICKLY).code) == (3, 0)
    assert "is for the index" in other.output


def test_of_groups_that_conflict_a_uv_lock_gives_the_one_for_the_tests(app, index):
    index.add("dep", "2.0", GOOD)
    index.add("dep", "3.0", BROKEN)
    app.configure(
        more=f'{PROJECT}[dependency-groups]\nold = ["dep<2"]\ntest = ["dep==2"]\nnew = ["dep>2"]\n'
        '[tool.uv]\nconflicts = [[{ group = "old" }, { group = "test" }, { group = "new" }]]'
    )
    run_uv(app, "lock")

    assert app.run("pinned", *QUICKLY).versions() == ["2.0"]


def test_a_uv_lock_for_another_index_is_not_installed_from_this_one(app, index, monkeypatch):
    app.configure(more=PROJECT)
    run_uv(app, "lock")
    monkeypatch.setenv("UV_DEFAULT_INDEX", f"{index.url}/strangers")

    result = app.run("pinned", *QUICKLY)

    assert (result.code, result.cells) == (3, [])
    assert f"uv.lock is for the index {index.url}." in result.output
