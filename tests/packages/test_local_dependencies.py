"""Dependencies in the user's own folders and files."""

import shlex

import pytest
from support import packages
from support.library import BROKEN, GOOD, QUICKLY, Library

from canary.cli import main


def files(name="dep", code=GOOD, requires=()):
    tree = packages.source_tree(name, "3.0", packages.metadata(requires))
    return {**tree, f"{name}/__init__.py": code}


def folder(app, name="dep", **content):
    library = Library(app.folder.with_name(f"{name} #1"))
    library.write(files(name, **content))
    return library


def by_the_subject(app, requirement):
    app.declare(requirement)


def by_another_package(app, requirement):
    app.declare(f"middle @ {folder(app, 'middle', requires=[requirement]).folder.as_uri()}")


def in_with(app, requirement):
    app.configure(f"with = [{requirement!r}]")


def in_the_lock(app, requirement):
    app.lock(requirement)
    return "pinned"


@pytest.mark.parametrize("named", [by_the_subject, by_another_package, in_with, in_the_lock])
def test_a_folder_is_tested_as_it_is_now_and_left_alone(app, named):
    dep = folder(app)
    lane = named(app, f"dep @ {dep.folder.as_uri()}") or "fresh"

    before = app.run(lane, *QUICKLY)
    dep.write({"dep/__init__.py": BROKEN})
    after = app.run(lane, *QUICKLY)

    assert (before.code, after.code) == (0, 1)
    assert "the answer has moved" in after.output
    assert not list(app.folder.parent.glob("*/build-litter"))


def test_a_folder_that_no_extra_in_use_needs_does_not_have_to_build(app):
    unused = folder(app, "unused")
    unused.write({"backend.py": "raise SystemExit('no compiler')"})
    app.declare("dep", extras={"more": [f"unused @ {unused.folder.as_uri()} "]})

    assert app.run("fresh", *QUICKLY).code == 0
    app.configure('extras = ["more"]')
    assert app.run("fresh", *QUICKLY).code == 1


def as_wheel(code):
    return packages.wheel("dep", "3.0", {"dep/__init__.py": code})


def as_sdist(code):
    return packages.sdist("dep", "3.0", files(code=code))


@pytest.mark.parametrize("is_listed", [False, True])
@pytest.mark.parametrize("packed", [as_wheel, as_sdist])
def test_a_file_that_is_replaced_is_tested_anew(app, tmp_path, monkeypatch, packed, is_listed):
    file = tmp_path / "files" / packed(GOOD)[0]
    file.parent.mkdir()
    if is_listed:
        monkeypatch.setenv("UV_FIND_LINKS", str(file.parent))
    else:
        app.declare(f"dep @ {file.as_uri()}")
    codes = []
    for code in (GOOD, BROKEN):
        file.write_bytes(packed(code)[1])
        codes.append(app.run("fresh", *QUICKLY).code)

    assert codes == [0, 1]


@pytest.mark.parametrize(
    ("lane", "flag", "inside", "path"),
    [("latest", "--upstream", ".", "."), ("fresh", "--with", "dep", "..")],
)
def test_a_path_in_a_flag_starts_at_the_current_folder(app, monkeypatch, lane, flag, inside, path):
    monkeypatch.chdir(folder(app).folder / inside)

    result = app.run(lane, flag, f"dep @ {path}", *QUICKLY)

    assert (result.code, result.versions()) == (0, ["3.0"])


def test_a_path_in_the_settings_starts_at_the_project(app):
    folder(app)
    app.configure(more='[tool.canary.latest]\nupstream = ["dep @ ../dep #1"]')

    result = app.run("latest", *QUICKLY)

    assert (result.code, result.versions()) == (0, ["3.0"])


def test_a_path_that_does_not_exist_is_a_wrong_call(app):
    result = app.run("latest", "--upstream", "dep @ ./nowhere", *QUICKLY)

    assert result.code == 2
    assert "nowhere does not exist" in result.output


def test_the_command_that_reproduces_a_folders_break_works_afterwards(app, monkeypatch, capfd):
    monkeypatch.chdir(folder(app, code=BROKEN).folder)
    app.blames = True

    [cause] = app.run("latest", "--upstream", "dep @ .", *QUICKLY).report["causes"]
    capfd.readouterr()

    assert main(shlex.split(cause["reproduce"])[1:]) == 1
    assert "the answer has moved" in capfd.readouterr().err
