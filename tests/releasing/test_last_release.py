"""What is new since the last release refuses. What its users already live with is a note."""

import pytest
from support import packages
from support.library import USES_DEP

from releasing.project import DESCRIBED
from releasing.test_files import KEY

LAST = {
    "{info}/entry_points.txt": "[console_scripts]\napp = app:answer\n[app.plugins]\nit = app",
    "app/py.typed": "",
    "app/table.csv": "",
    "second/__init__.py": "",
}


def test_whatever_is_lost_refuses_until_it_is_named(app, index):
    index.add("app", "0.9", files=LAST, extras={"speed": ["dep"], "docs": ["dep"]})
    app.write({"app/__init__.py": f"{USES_DEP}TABLE = 'table.csv'"})
    app.release()

    result = app.check()

    assert (result.code, result.failed) == (1, {"contents"})
    for lost in (
        *("the script app", "app.plugins entry point it", "the extra speed", "app/py.typed"),
        *("app/table.csv", "top-level name second"),
    ):
        assert lost in result.problems("contents")
    assert "docs" not in result.problems("contents")

    names = ["app", "it", "speed", "second"]
    app.configure(f"dropped = {names}")
    app.release()
    [problem] = app.check().gate("contents")["problems"]
    assert "2 data files" in problem

    app.configure(f"dropped = {[*names, 'app/py.typed', 'app/*.csv']}")
    app.release()
    assert app.check().code == 0


def test_to_clear_up_after_the_last_release_loses_nothing(app, index):
    index.add("app", "0.8")
    litter = {"tests/__init__.py": "", "helpers/__init__.py": "", "app/old.json": ""}
    litter["app/dump.sql"] = ""
    index.add("app", "0.9", "OLD = 'old.json'", files=litter)
    app.release()

    result = app.check()

    assert result.code == 0
    assert "no longer shipped: app/dump.sql, app/old.json" in result.notes("contents")


def test_a_subpackage_may_go_only_by_a_commit(app, index):
    index.add("app", "1.0", files={"app/lost/__init__.py": "", "app/retired/__init__.py": ""})
    app.declare(version="1.1")
    app.write({"app/retired/__init__.py": ""})
    app.commit()
    app.git("rm", "-r", "app/retired")
    app.release("v1.1")

    assert "1.0 has app/lost/, which this release lacks" in app.check().problems("contents")


def test_stray_and_new_top_level_names_refuse_unless_they_are_allowed(app, index):
    index.add("app", "0.9", files={"tests/__init__.py": ""})
    app.declare(ship=["app/*", "tests/*", "benchmarks/*", "helpers/*", "engine/*"])
    app.write({"benchmarks/a.py": "", "helpers/__init__.py": "", "engine/__init__.py": ""})
    app.write({"app/core.py": "import engine"})
    app.release()

    problems = app.check().problems("contents")

    assert "installs benchmarks, tests at the top level" in problems
    assert "installs helpers at the top level, and 0.9 does not" in problems

    app.configure('top-level = ["tests", "benchmarks", "helpers"]')
    app.release()
    assert app.check().code == 0


def test_only_new_oddities_refuse(app, index):
    old = {
        "app/astro.py": "import astropy",
        "app/models.py": "class Unconfigured(Exception): ...\nraise Unconfigured",
        "app/typo.py": "undefined",
        "app/conf.py": "import fast",
    }
    sources = {"app/notes.txt": "", "app/de.po": "", "tests/old.key": KEY}
    index.add("fast", "1.0")
    index.add("app", "0.9", files=old, requires=["fast"])
    described = {"PKG-INFO": "Metadata-Version: 2.1\nName: app\nVersion: 0.9"}
    index.add_file("app", *packages.sdist("app", "0.9", {**described, **old, **sources}))
    app.declare(ship=["app/*.py"])
    new = {"app/yaml.py": "import yaml", "app/schema.json": "", "app/fr.po": ""}
    app.write({**old, **sources, **new, "examples/new.key": KEY.replace("MIIE", "MIIF")})
    app.release()

    result = app.check()

    for gate, refused, noted in (
        ("install", ("app.yaml", "app.typo", "app.conf"), ("app.astro", "app.models")),
        ("contents", ("app/schema.json",), ("app/notes.txt",)),
        ("secrets", ("examples/new.key",), ("tests/old.key",)),
    ):
        assert all(name in result.problems(gate) for name in refused)
        assert all(name in result.notes(gate) for name in noted)
        assert not any(name in result.problems(gate) for name in (*noted, ".po"))


def test_a_last_release_that_does_not_import_gives_way_to_the_one_before(app, index):
    optional = {"app/magic.py": "import IPython"}
    index.add("app", "0.8", files=optional)
    index.add("app", "0.9", "undefined", files=optional)
    app.write(optional)
    app.release()

    assert app.check().code == 0


def test_an_extra_that_wants_a_system_library_as_before_is_a_note(app, index):
    index.add("fuse", "1.0", "raise OSError('no libfuse')")
    files, extras = {"app/mount.py": "import fuse"}, {"fuse": ["fuse"]}
    index.add("app", "0.9", files=files, extras=extras)
    app.declare(extras=extras)
    app.write(files)
    app.release()

    result = app.check()

    assert result.code == 0
    assert "app.mount" in result.notes("install")


def test_a_module_that_newly_needs_an_extra_refuses(app, index):
    index.add("fast", "1.0")
    extras = {"speed": ["fast"]}
    index.add("app", "0.9", files={"app/core.py": "", "app/quick.py": "import fast"}, extras=extras)
    app.declare(extras=extras)
    app.write({f"app/{name}.py": "import fast" for name in ("core", "quick", "new")})
    app.release()

    [problem] = app.check().gate("install")["problems"]

    assert ": app.core worked without an extra in the last release" in problem


@pytest.mark.parametrize(
    ("lines", "had", "code"),
    [(["Description: Plain."], DESCRIBED, 0), ([], [], 0), ([], DESCRIBED, 1)],
)
def test_twines_warning_refuses_if_the_page_is_newly_spoilt(app, index, lines, had, code):
    index.add_file("app", *packages.wheel("app", "0.9", {"app/__init__.py": ""}, had))
    app.declare(lines=lines)
    app.release()

    result = app.check()

    assert result.code == code
    assert "twine: `long_description" in result.output


def test_without_the_last_releases_files_it_cannot_tell(app, index):
    index.add("app", "0.9")
    index.faults["app-0.9"] = 503
    app.release()

    result = app.check()

    assert (result.code, result.gate("contents")["status"]) == (3, "inconclusive")


def test_a_pointer_and_an_ignored_module_refuse(app):
    pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n"
    app.write({"app/model.bin": pointer, ".gitignore": "local.py", "app/local.py": ""})
    app.write({"app/lazy.py": "def load():\n    from app import local"})
    app.release()

    problems = app.check().problems("contents")

    assert "Git LFS pointer in place of app/model.bin" in problems
    assert "imports app/local.py, which git ignores" in problems


def test_what_else_tells_of_the_version_is_said(app, index):
    index.add("app", "2.0")
    app.release()
    app.write({"uv.lock": '[[package]]\nname = "app"\nversion = "0.9"'})
    app.commit()

    notes = app.check().notes("version")

    for said in ("the index serves 2.0", "v1.0 is 1 commit back", "uv.lock names 0.9, not 1.0"):
        assert said in notes
