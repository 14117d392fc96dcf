"""What a user meets first: one module, one command, one extra, or an old Python."""

import json
import subprocess
import sys

import pytest

from release.gates.support import importer

POINTS = "app-1.0.dist-info/entry_points.txt"
CYCLE = {
    "app/a.py": "import dep.inner\nX = 1\nfrom app.b import Y",
    "app/b.py": "from app.a import X\nY = 1",
}


def test_each_module_is_imported_as_the_first(app, index):
    index.add("dep", "1.1", files={"dep/inner.py": ""})
    app.write({**CYCLE, "app/c.py": "import app\napp.a.X", "app/d.py": "import dep\ndep.inner"})
    app.write({"app/_private.py": "from app.b import Y"})
    app.release()

    problems = app.check().problems("install")

    assert all(f"app.{name} failed" in problems for name in "bcd")
    assert "app.a failed" not in problems
    assert "_private" not in problems


@pytest.mark.parametrize("has_fork", [True, False])
def test_a_slow_dependency_is_spared_but_no_fault_is_missed(tmp_path, has_fork):
    slow = "import time\nprint('loading')\nend = time.process_time() + 0.35\n"
    files = {
        **CYCLE,
        "app/__init__.py": "",
        "dep/inner.py": f"{slow}while time.process_time() < end: pass" if has_fork else "",
        "app/c.py": "import dep.inner",
        "app/d.py": "import dep.inner",
        "sitecustomize.py": "" if has_fork else "import os\nvars(os).pop('fork', None)",
    }
    for name, code in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(code)
    names = ("app", "app.a", "app.b", "app.c", "app.d")
    common = {"kind": "module", "group": "", "has_help": False}
    tasks, results = tmp_path / "tasks", tmp_path / "results"
    tasks.write_text(json.dumps([{**common, "name": name, "target": name} for name in names]))
    command = [sys.executable, importer.__file__, tasks, results]

    ended = subprocess.run(
        command, env={"PYTHONPATH": str(tmp_path), "PYTHONUNBUFFERED": "1"}, capture_output=True
    )

    lines = map(json.loads, results.read_text().splitlines())
    errors = {line["name"]: line.get("error") for line in lines}
    assert [name for name in names if errors[name]] == ["app.b"]
    if has_fork:
        # For app.a, to try it alone, to keep it, to confirm app.b's error, and at the end.
        assert ended.stdout.count(b"loading") <= 5


def test_each_command_can_be_called_as_its_launcher_calls_it(app, tmp_path):
    broken = {"needy": "cli:needy", "waits": "cli:waits", "lazy": "cli:lazy", "typo": "args:typo"}
    sound = {"plain": "cli:plain", "wrapped": "cli:wrapped", "parses": "args:parses"}
    lines = (f"{name} = app.{target}" for name, target in {**broken, **sound}.items())
    work = f"open({str(tmp_path / 'worked')!r}, 'w')"
    app.declare(ship=["app/*", POINTS])
    app.write(
        {
            POINTS: "\n".join(["[console_scripts]", *lines]),
            "app/cli.py": f"""
                import functools
                def needy(argv): ...
                async def waits(): ...
                def lazy():
                    import undeclared
                def plain(argv=None): {work}
                wrapped = functools.wraps(needy)(lambda: needy([]))
            """,
            "app/args.py": f"""
                import argparse
                def typo(): argparse.ArgumentParsr()
                def parses():
                    argparse.ArgumentParser().parse_args()
                    {work}
            """,
        }
    )
    app.release()

    problems = app.check().problems("install")

    assert {name for name in (*broken, *sound) if f"point {name} " in problems} == set(broken)
    assert "without arguments: missing a required argument: 'argv'" in problems
    assert not (tmp_path / "worked").exists()


def test_each_extra_for_users_installs(app, index):
    index.add("driver", "1.0", build="raise SystemExit('no compiler')")
    index.add("app", "0.9", extras={"db": ["driver"], "gone": ["absent"]})
    extras = {"db": ["driver"], "gone": ["absent"], "all": ["app[typo]"], "docs": ["absent"]}
    app.declare(extras={**extras, "newdb": ["driver"]})
    app.release()

    result = app.check()

    for expected in ("app[gone] cannot", "app[newdb] cannot", "the extra typo, which does not"):
        assert expected in result.problems("install")
    assert "app[db] cannot" in result.notes("install")
    assert "docs" not in result.output


def test_an_import_in_a_function_needs_its_module(app):
    lazy = """
        from typing import TYPE_CHECKING
        if TYPE_CHECKING:
            from app.stubs import T
        def load():
            from .gone import x
            from . import answer, lost
            try:
                import app.optional
            except ImportError:
                pass
    """
    app.write({"app/lazy.py": lazy})
    app.release()

    problems = app.check().gate("install")["problems"]

    assert [problem.partition(",")[0] for problem in problems] == [
        "app/lazy.py:6 imports app.gone",
        "app/lazy.py:7 imports app.lost",
    ]


def test_a_floor_that_is_not_run_is_read_or_named(app):
    app.declare(python=">=3.7")
    app.write({"app/old.py": "with (open(__file__)): pass"})
    app.release()
    result = app.check()
    assert result.code == 0
    assert "Python 3.7, the oldest that requires-python allows, is untested" in result.output

    app.write({"app/new.py": "\nif (a := 1): pass"})
    app.release()
    assert "Python 3.7, which cannot compile app/new.py:2" in app.check().problems("install")
