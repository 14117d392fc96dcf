"""The tests meet the installed wheel and the chosen versions, and nothing else."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import uv
from support import packages
from support.library import BROKEN, GOOD, QUICKLY, TESTS_ANSWER, USES_DEP

IS_INSTALLED = "import app\ndef test_origin(): assert 'site-packages' in app.__file__\n"


def test_the_report_proves_what_was_imported_and_from_where(app):
    insert = f"import sys; sys.path.insert(0, {str(app.folder)!r})\n"
    app.tests(insert + IS_INSTALLED)

    result = app.run("fresh")

    assert result.code == 0
    imported = {entry["package"]: entry for entry in result.cell["imported"]}
    assert imported["dep"]["version"] == "1.0"
    assert imported["app"]["file"].endswith("site-packages/app/__init__.py")


@pytest.mark.parametrize(
    ("files", "recipe"),
    [
        ({"app/__init__.py": "import app.sub", "app/sub.py": ""}, {"omit": ["app/sub.py"]}),
        ({"app/__init__.py": "from app_util import x", "app_util.py": "x = 1"}, {}),
        ({"app/__init__.py": ""}, {"ship": []}),
        ({"app/a.py": "", "app/b.py": "", "app/__init__.py": "import app.b"}, {"omit": ["*/b.py"]}),
    ],
    ids=["submodule", "top-level-module", "empty-wheel", "one-of-several"],
)
def test_a_module_that_the_wheel_lacks_is_missed(app, files, recipe):
    app.write(files)
    app.declare(**recipe)

    result = app.run("fresh", "--", "python", "-c", "import app")

    assert result.code == 1
    assert result.errors["(command)"].startswith("ModuleNotFoundError")


def test_a_data_file_that_the_wheel_lacks_is_missed(app):
    app.write({"app/data.json": "{}"})
    app.declare(omit=["*.json"])

    assert app.run("fresh", "--", "python", "-c", "open('app/data.json')").code == 1


@pytest.mark.parametrize(("home", "omit"), [("", ["*/tests/*"]), ("src/", []), ("lib/", [])])
def test_tests_inside_the_package_run_and_paths_map_back(app, index, home, omit):
    index.add("dep", "2.0", BROKEN)
    for folder in ("app", "tests"):
        shutil.rmtree(app.folder / folder)
    app.declare(home=home or ".", omit=omit)
    app.configure(f'retries = 0\npytest-args = ["--doctest-modules", "{home}app"]')
    app.write(
        {
            f"{home}app/__init__.py": USES_DEP + 'def two():\n """\n >>> 1 + 1\n 2\n """',
            f"{home}app/tests/__init__.py": "",
            f"{home}app/tests/helper.py": "",
            f"{home}app/tests/test_in.py": "from . import helper\n" + TESTS_ANSWER + IS_INSTALLED,
        }
    )

    result = app.run("fresh")

    assert result.cell["counts"] == {"failed": 1, "passed": 2}
    [failure] = result.cell["failures"]
    assert failure["test"] == f"{home}app/tests/test_in.py::test_answer"
    assert failure["where"] == f"{home}app/__init__.py:4"


def test_a_folder_of_tests_named_after_the_package_stays(app):
    app.write({"tests/app/test_more.py": IS_INSTALLED, "tests/app/data.txt": ""})

    assert app.run("fresh").cell["counts"] == {"passed": 2}


def test_an_upstream_that_is_shadowed_proves_nothing(app, index):
    index.add("dep", "2.0", BROKEN)
    app.write({"tests/dep.py": GOOD})

    result = app.run("fresh")

    assert (result.code, result.verdicts) == (3, ["unproven"])
    assert "dep was imported from tests/dep.py, not dep 2.0" in result.output


def test_uv_run_does_not_restore_the_locked_version(app, index):
    project = '[project]\nname = "app"\nversion = "1.0"\ndependencies = ["dep>=1"]\n'
    app.configure(more=project)
    subprocess.run([uv.find_uv_bin(), "lock", "--quiet"], cwd=app.folder, check=True)
    index.add("dep", "2.0", BROKEN)

    result = app.run("pinned", "fresh", "--", uv.find_uv_bin(), "run", *QUICKLY[1:])

    assert (result.versions(), result.verdicts) == (["1.0", "2.0"], ["passed", "failed"])


def test_a_command_that_swaps_a_version_proves_nothing(app, index):
    index.add("dep", "2.0", BROKEN)
    swap = f"{uv.find_uv_bin()} pip install --default-index {index.url} dep==1.0"

    result = app.run("fresh", "--", "sh", "-c", f"{swap} && python -c 'import app; app.answer()'")

    assert (result.code, result.verdicts) == (3, ["unproven"])
    assert "dep 2.0 was replaced by 1.0 while the tests ran" in result.output


def test_a_command_that_runs_another_python_proves_nothing(app):
    result = app.run("fresh", "--", os.path.realpath(sys.executable), "-c", "pass")

    assert (result.code, result.verdicts) == (3, ["unproven"])


@pytest.mark.parametrize("in_git", [True, False])
def test_ignored_files_environments_and_dotenv_stay_out_unless_included(app, in_git):
    names = ("ignored.key", "data/big.key", ".env", "sub/.env.local", "venv/pyvenv.cfg", "new.txt")
    app.write({".gitignore": "*.key"})
    if in_git:
        app.commit()
    app.write(dict.fromkeys(names, ""))
    app.configure('include = ["data"]')
    before = app.contents()

    result = app.run("fresh", "--", "sh", "-c", "find . -type f; rm -r tests")

    found = Path(result.cell["log"]).read_text().split()
    assert [name for name in names if f"./{name}" in found] == ["data/big.key", "new.txt"]
    assert app.contents() == before


def test_a_link_does_not_lead_a_test_back_to_the_originals(app, tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/data.txt").write_text("precious")
    (app.folder / "outside").symlink_to(tmp_path / "outside")
    (app.folder / "inside").symlink_to(app.folder / "tests")

    result = app.run("fresh", "--", "sh", "-ec", "rm outside/*.txt inside/*.py; cat app/*.py")

    assert result.code == 0
    assert (tmp_path / "outside/data.txt").exists()
    assert (app.folder / "tests/test_app.py").exists()


def test_a_build_sees_the_history_and_the_rest_of_its_repository(app):
    describe = "import subprocess; subprocess.run(['git', 'describe', '--tags'], check=True)"
    member = packages.source_tree("app", "1.0", before=f"open('../README.md'); {describe}")
    app.write({"README.md": "", **{f"member/{name}": text for name, text in member.items()}})
    app.write({"member/app/__init__.py": GOOD})
    app.commit()
    app.git("tag", "v1.0")

    result = app.run("fresh", "--subject", app.folder / "member", *QUICKLY)

    assert (result.code, result.cell["packages"]) == (0, {"app": "1.0"})


def test_nothing_of_one_cell_reaches_the_next(app, index):
    # The releases share a size and a file time, so a .pyc could not tell them apart.
    index.add("steady", "1.0", "value = 1")
    index.add("dropped", "1.0")
    for version in ("1.1", "1.2", "1.3"):
        index.add("dep", version, requires=["dropped"] * (version == "1.2"))
    app.declare("dep>=1.1", "steady")
    app.write(
        {
            "meddle.py": """
                import importlib.metadata, importlib.util, os, pathlib
                import dep, steady
                assert dep.__version__ == importlib.metadata.version("dep")
                assert bool(importlib.util.find_spec("dropped")) == (dep.__version__ == "1.2")
                assert steady.value == 1 and not importlib.util.find_spec("litter")
                file = pathlib.Path(steady.__file__)
                times = file.stat()
                file.write_text(file.read_text().replace("value = 1", "value = 2"))
                os.utime(file, ns=(times.st_atime_ns, times.st_mtime_ns))
                (file.parent.parent / "litter").mkdir()
            """
        }
    )

    result = app.run("matrix", "--upstream", "dep", "--jobs", "1", "--", "python", "meddle.py")

    assert result.verdicts == ["passed"] * 3


@pytest.mark.parametrize("module", ["app.test.client", "app.t_test", "examples.demo"])
def test_a_missing_module_is_missed_even_if_its_name_sounds_like_a_test(app, module):
    app.write({"app/__init__.py": f"import {module}", f"{module.replace('.', '/')}.py": ""})
    app.declare(omit=["*test*"])

    assert app.run("fresh", "--", "python", "-c", "import app").code == 1


def test_a_package_that_only_the_tests_bring_does_not_save_the_subject(app, index):
    index.add("stowaway", "1.0")
    index.add("dep", "1.1", GOOD, requires=["stowaway"])
    index.add("dep", "2.0", GOOD)
    app.write(
        {"app/__init__.py": "from . import core\n" + USES_DEP, "app/core.py": "import stowaway"}
    )
    app.lock("dep==1.1", "stowaway==1.0")
    app.blames = True

    result = app.run("pinned", "fresh", "--with", "stowaway", *QUICKLY)

    assert result.verdicts == ["passed", "failed"]
    assert result.cells[1]["failures"][0]["where"] == "app/core.py:1"
    assert [cause["first_bad"] for cause in result.report["causes"]] == ["2.0"]


def test_a_requirement_on_a_folder_is_not_built_in_it(app):
    tree = {**packages.source_tree("plug", "1.0"), "plug/__init__.py": ""}
    app.write({f"plugins/{name}": text for name, text in tree.items()})
    app.write({"requirements-test.txt": "-e .\n-e ./plugins"})
    app.tests("import plug\n" + TESTS_ANSWER)
    before = app.contents()

    result = app.run("fresh", "--subject", f"app @ {app.folder.as_uri()}")

    assert result.code == 0
    assert app.contents() == before
