"""The install and smoke gates, and waiving them."""

import sys

import pytest
from support.library import BROKEN, GOOD

from releasing.project import MANIFEST

ENTRY_POINTS = "app-1.0.dist-info/entry_points.txt"


def test_every_module_and_entry_point_is_tried_without_extras_or_the_scripts_needs(app, index):
    index.add("undeclared", "1.0")
    index.add("dep", "0.9", GOOD, requires=["undeclared"])
    index.add("fast", "1.0")
    app.declare(
        "dep", extras={"dev": ["undeclared"], "speed": ["fast"]}, ship=["app/**/*", ENTRY_POINTS]
    )
    app.lock("dep==0.9", "undeclared==1.0")
    app.write(
        {
            "app/a_quitter.py": "import os; os._exit(0)",
            "app/cli.py": "from app import _windows",
            "app/_windows.py": "import winreg",
            "app/deep/undeclared_io.py": "import undeclared",
            "app/fast.py": "import fast; fast.gone",
            "app/reads.py": "open('recipe.json')",
            "app/shouts.py": "raise ValueError('x\\n::error::y ##[error] [bold] \\udc80')",
            "app/__main__.py": "def broken(:",
            "app/user.py": "try:\n    from . import _x\nexcept ImportError:\n    raise",
            "app/_x.py": "import absent",
            "app/lazy.py": "def load():\n    from app.data import loader",
            "app/data/loader.py": "def (",
            "app/contrib/a.py": "import utils",
            "app/contrib/utils.py": "",
            ENTRY_POINTS: "[console_scripts]\ngone = app:gone\n[app.plugins]\nlost = app.lost",
            "smoke.py": "import app, undeclared",
        }
    )
    app.release()

    result = app.check("--smoke", app.folder / "smoke.py", "--with", "undeclared")

    assert result.failed == {"install"}
    for expected in (
        *("app.a_quitter failed", "app.cli failed", "undeclared_io failed", "app.reads failed"),
        *("app.__main__ failed: SyntaxError", "entry point gone", "entry point lost"),
        *("Declare what provides undeclared", "app.fast failed: AttributeError", "app._x"),
        *("app.data.loader failed", "app.contrib.a failed"),
    ):
        assert expected in result.problems("install")
    assert "[bold]" in result.output
    assert "##[" not in result.output
    assert "\n::" not in result.output


def test_modules_that_cannot_import_here_in_a_sound_package(app, index):
    index.add("fast", "1.0")
    index.add("other", "1.0")
    app.declare(
        *("dep", "colorama; sys_platform == 'no-such'"),
        extras={"speed": ["fast"], "more": ["other"]},
        ship=["app/**/*", ENTRY_POINTS],
    )
    app.configure('skip-imports = ["app.sketch"]')
    app.write(
        {
            "app/speedy.py": "import fast",
            "app/both.py": "import fast, other",
            "app/registry.py": "import winreg",
            "app/zones.py": "from dep import winreg",
            "app/console.py": "import sys\nassert sys.platform == 'no-such'",
            "app/colours.py": "import colorama",
            "app/plugin.py": "import pytest",
            "app/local.py": "try:\n    from ._green import x\nexcept ImportError:\n    x = 1",
            "app/_green.py": "import greenlet",
            "app/sketch.py": "raise NotImplementedError",
            "app/tests/test_it.py": "import hypothesis",
            "app/templates/env.py": "{{ not python }}",
            "app/native.so": "a library for ctypes",
            "app/__main__.py": "raise SystemExit(2)",
            ENTRY_POINTS: "[console_scripts]\napp = app:answer\n[pytest11]\napp = app.plugin",
        }
    )
    app.release()

    result = app.check()

    assert result.code == 0
    for expected in ("app[speed]: app.speedy", "app[speed,more]: app.both", "app.registry"):
        assert expected in result.notes("install")


def test_a_script_that_never_awaits_its_work_has_not_passed(app):
    app.write({"smoke.py": "import app\nasync def main(): assert False\nmain()"})
    app.configure('smoke = "smoke.py"')
    app.release()

    assert "never awaits its call on line 3" in app.check().problems("smoke")


def test_no_extra_excuses_the_package_itself(app, index):
    index.add("fast", "1.0")
    app.declare(extras={"speed": ["fast"]})
    app.write({"app/__init__.py": "import fast"})
    app.release()

    assert "No module named 'fast'" in app.check().problems("install")


def test_the_script_runs_keyless_on_todays_dependencies_and_a_waiver_is_recorded(
    app, index, monkeypatch, warehouse
):
    monkeypatch.setenv("API_KEY", "secret")
    script = "import os, app\nassert 'API_KEY' not in os.environ\napp.answer()"
    app.write({"tests/smoke.py": script})
    # Nothing of the canary's has a say.
    app.configure('smoke = "tests/smoke.py"', '[tool.canary]\nenv = "API_KEY"\ncommand = "false"')
    app.release()
    index.add("dep", "2.0", BROKEN, date="2022-01-01")

    result = app.check("--waive", "smoke", "--reason", "a security fix")

    assert (result.code, result.failed) == (0, {"smoke"})
    assert "at app/__init__.py:4: TypeError: the answer has moved" in result.problems("smoke")
    assert "a security fix" in (app.dist / MANIFEST).read_text()
    dry_run = app.command("publish", "--dry-run", "--repository-url", f"{warehouse.url}/legacy/")
    assert dry_run.code == 0
    assert "the smoke gate was waived: a security fix" in dry_run.output


def test_a_script_from_outside_a_project_without_git_brings_its_neighbours(app, tmp_path):
    (tmp_path / "helper.py").write_text("import time\ndef wait(): time.sleep(600)")
    (tmp_path / "smoke.py").write_text("import app, helper\nhelper.wait()")

    result = app.check("--smoke", tmp_path / "smoke.py", "--timeout", "2")

    assert "timed out" in result.problems("smoke")
    assert "no git repository" in result.notes("version")


def test_the_oldest_and_the_newest_python_are_both_tried(app, other_python):
    own = "{}.{}".format(*sys.version_info)
    others = (f"!=3.{minor}.*" for minor in range(8, 30) if f"3.{minor}" not in (own, other_python))
    app.declare(python=",".join(others))
    app.write({"app/new.py": f"import sys\n1 / sys.version.startswith('{own}.')"})
    app.release()

    result = app.command("check")

    [problem] = result.gate("install")["problems"]
    assert problem.startswith(f"on Python {other_python}: app.new failed")


def test_with_no_supported_python_it_cannot_tell(app):
    app.declare(python=">=3.99")
    app.release()

    result = app.command("check")

    assert result.code == 3
    assert "no Python >=3.99" in result.problems("install")


@pytest.mark.parametrize(
    ("settings", "flags", "words"),
    [
        ('smoke = "gone.py"', (), "gone.py does not exist"),
        ('smoek = "a.py"', (), "Did you mean 'smoke'?"),
        ("python = 3.10", (), "python in [tool.canary.release]: put the version in quotes"),
        ('pypi-rules = "no"', (), "pypi-rules in [tool.canary.release]"),
        ('index-url = "example.com"', (), "starts with https://"),
        ("", ("--with", "not a requirement"), "--with"),
        ("", ("--wheels", "nowhere"), "holds no .whl file"),
        ('out = "recipe.json"', (), "is not a folder"),
        ("", ("--waive", "version", "--reason", "now"), "cannot be waived"),
        ("", ("--waive", "smok", "--reason", "now"), "Did you mean 'smoke'?"),
        ("", ("--waive", "smoke", "--reason", " "), "go together"),
    ],
)
def test_a_mistake_is_named_before_anything_runs(app, settings, flags, words):
    app.configure(settings)

    result = app.check(*flags)

    assert result.code == 2
    assert words in result.output
