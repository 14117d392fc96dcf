"""A member of a uv workspace shares its lock, its test settings and its siblings with the root."""

import subprocess

import pytest
import uv
from support import packages
from support.library import BROKEN, GOOD, QUICKLY, Library

ROOT = """
    [dependency-groups]
    dev = ["kit"]
    [tool.uv.workspace]
    members = ["packages/*"]
    [tool.uv.sources]
    kit = { workspace = true }
    core = { workspace = true }
    [tool.pytest.ini_options]
    python_functions = "check_*"
"""


def declaration(name, *requires, private=False):
    classifiers = ["Private :: Do Not Upload"] if private else []
    return (
        f'{packages.BUILD_SYSTEM}[project]\nname = "{name}"\nversion = "1.0"\n'
        f"dependencies = {list(requires)}\nclassifiers = {classifiers}\n"
    )


@pytest.fixture
def root(tmp_path, index):
    root = Library(tmp_path / "all")
    for path in [*root.folder.glob("*/*.py"), root.folder / "recipe.json"]:
        path.unlink()
    root.write({"pyproject.toml": ROOT})
    for name in ("core", "kit"):
        files = packages.source_tree(name, "1.0")
        files["pyproject.toml"] = declaration(name, private=name == "kit")
        files[f"{name}/__init__.py"] = GOOD
        root.write({f"packages/{name}/{path}": text for path, text in files.items()})
    return root


@pytest.fixture
def member(root):
    member = Library(root.folder / "packages/app")
    member.report = root.report
    member.declare("dep>=1", "core>=1")
    member.write({"pyproject.toml": declaration("app", "dep>=1", "core>=1")})
    return member


def test_a_member_gets_the_lock_the_settings_and_the_helpers_of_its_workspace(root, member, index):
    root.write(
        {"conftest.py": "import kit, pytest\nright = pytest.fixture(kit.answer, name='right')"}
    )
    member.tests("import app, core\ndef check_it(right): assert app.answer() == right")
    member.write(
        {"pyproject.toml": declaration("app", "dep>=1", "core>=1") + "[tool.canary]\nretries = 0"}
    )
    subprocess.run([uv.find_uv_bin(), "lock"], cwd=root.folder, check=True)
    index.add("dep", "2.0", BROKEN)
    index.add("kit", "5.0", BROKEN)
    before = root.contents()

    result = member.run("pinned", "fresh")

    assert (result.verdicts, result.versions()) == (["passed", "failed"], ["1.0", "2.0"])
    assert [f["test"] for f in result.cells[1]["failures"]] == ["tests/test_app.py::check_it"]
    assert "no index has a release that fits: core" in result.output
    assert root.contents() == before


def test_a_published_sibling_comes_from_the_index_as_it_does_for_users(member, index):
    index.add("core", "1.5")

    assert member.run("fresh", *QUICKLY).versions("core") == ["1.5"]


def test_a_path_source_does_not_hide_that_users_cannot_install_a_dependency(root, app):
    source = f"[tool.uv.sources]\ncore = {{ path = '{root.folder / 'packages/core'}' }}"
    app.declare("core")
    app.configure(more=source)

    assert app.run("fresh", *QUICKLY).verdicts == ["uninstallable"]


def test_a_root_that_is_no_package_asks_for_a_member(root, member):
    result = root.run()

    assert result.code == 2
    assert "--subject DIR: packages/app, packages/core" in result.output


def test_a_root_tests_its_one_public_member_and_leaves_private_ones_in_place(root):
    reads_beside_itself = "from pathlib import Path\n(Path(__file__).parents[1] / 'data').stat()"
    root.write({"packages/kit/kit/__init__.py": reads_beside_itself, "packages/kit/data": ""})
    root.write({"tests/test_all.py": "import core, kit\ndef check_it(): assert core.answer()"})

    result = root.run("fresh")

    assert (result.code, result.cell["subject"]) == (0, "core 1.0")
