"""A pass is reused only while nothing that it depends on has changed."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import packages
from support.library import BROKEN, GOOD, QUICKLY, stored_files, stored_text

import canary


def test_a_pass_is_reused_until_anything_changes(app, index, monkeypatch):
    app.configure('env = ["MODE"]')

    def is_cached(*arguments):
        result = app.run("fresh", *arguments, *QUICKLY)
        assert result.code == 0
        return result.cell["cached"]

    assert [is_cached(), is_cached(), is_cached("--no-cache")] == [False, True, False]
    monkeypatch.setenv("MODE", "other")
    assert not is_cached()
    app.write({"tests/data.txt": "new"})
    assert not is_cached()
    del index.listings["dep"]
    index.add("dep", "1.0", GOOD + " # the same version with other bytes")
    assert not is_cached()


def test_a_failure_is_never_reused(app, index):
    index.add("dep", "2.0", BROKEN)

    assert [app.run("fresh", *QUICKLY).cell["cached"] for _ in range(2)] == [False, False]


def test_damaged_entries_count_as_absent(app, cache):
    (cache / "bytecode").unlink()
    app.run("fresh", *QUICKLY)
    for path in stored_files(cache):
        path.write_bytes(path.read_bytes()[:20])

    result = app.run("fresh", *QUICKLY)

    assert (result.code, result.cell["cached"]) == (0, False)


def test_a_weak_run_does_not_replace_the_whole_suites_last_green_pins(app, index):
    app.blames = True
    assert app.run("fresh").code == 0
    index.add("dep", "2.0", BROKEN)
    assert app.run("fresh", "--", "python", "-c", "import app").code == 0

    assert [cause["first_bad"] for cause in app.run("fresh").report["causes"]] == ["2.0"]


def test_a_pass_is_kept_for_a_week(app, cache):
    app.run("fresh", *QUICKLY)
    cached = []
    for _ in range(2):  # Using it must not renew it.
        for path in cache.glob("results/*"):
            os.utime(path, (0, path.stat().st_mtime - 4 * 24 * 3600))
        cached.append(app.run("fresh", *QUICKLY).cell["cached"])

    assert cached == [True, False]


def test_a_failure_that_contradicts_one_pass_drops_them_all(app, index, tmp_path):
    # Like the date, a file's mere existence is nothing that a cell reports.
    late = tmp_path / "late"
    check = ("--", "python", "-c", f"import app, os; assert not os.path.exists({str(late)!r})")
    app.lock("dep==1.0")
    index.add("dep", "1.1", GOOD)
    assert app.run("pinned", "fresh", *check).code == 0
    late.touch()
    index.add("dep", "1.2", GOOD)

    [failure] = app.run("fresh", *check).cell["failures"]

    assert failure["in_control"] is True
    assert app.run("pinned", *check).code == 1


@pytest.mark.parametrize(
    ("command", "is_stored"),
    [
        (["python", "{}"], True),
        (["python", "-c", "exec(open('{}').read())"], True),
        (["python", "-c", "import app, os; assert not os.system('grep -q 42 {}')"], False),
        (["sh", "-c", "cat {} | python"], False),
    ],
)
def test_what_a_cell_reads_outside_the_project_is_part_of_its_pass(
    app, tmp_path, command, is_stored
):
    script = tmp_path / "check.py"
    script.write_text("import app; assert app.answer() == 42")
    arguments = ("fresh", "--", *(word.format(script) for word in command))
    assert [app.run(*arguments).cell["cached"] for _ in range(2)] == [False, is_stored]

    script.write_text("import app; assert app.answer() == 43")

    assert app.run(*arguments).code == 1


def test_a_pass_against_a_server_outside_the_cell_is_not_stored(app, index):
    # urllib3 does this when it is imported, to see whether IPv6 works.
    binds = "import socket; socket.socket().bind(('127.0.0.1', 0))"
    fetch = f"{binds}; import app, urllib.request as r; r.urlopen('{index.url}/dep/')"

    assert not any(app.run("fresh", "--", "python", "-c", fetch).cell["cached"] for _ in range(2))


@pytest.mark.parametrize(
    "code",
    [
        "import socket as s; own = s.create_server(('127.0.0.1', 0)); "
        "s.create_connection(own.getsockname())",
        "import ctypes.util, platform; ctypes.util.find_library('absent'), platform.processor()",
        "import subprocess; subprocess.run(['uname']), subprocess.run(['python', '-V'])",
    ],
    ids=["its own server", "the standard library", "harmless programs"],
)
def test_a_pass_that_needs_only_the_cell_and_the_machine_is_stored(app, code):
    command = ("fresh", "--", "python", "-c", f"import app; {code}")

    assert [app.run(*command).cell["cached"] for _ in range(2)] == [False, True]


def test_a_file_that_is_handed_to_a_program_of_the_cell_is_part_of_the_pass(app, index, tmp_path):
    script = {"tool-1.0.data/scripts/tool": '#!/bin/sh\ngrep -q 42 "$1"\n'}
    index.add_file("tool", *packages.wheel("tool", "1.0", script))
    run = f"subprocess.run(['tool', 'a b.txt'], cwd={str(tmp_path)!r}, check=True)"
    command = ("fresh", "--with", "tool", "--", "python", "-c", f"import app, subprocess; {run}")
    (tmp_path / "a b.txt").write_text("42")
    assert [app.run(*command).cell["cached"] for _ in range(2)] == [False, True]

    (tmp_path / "a b.txt").write_text("43")

    assert app.run(*command).code == 1


def test_the_tools_own_code_is_part_of_a_pass(app, tmp_path):
    copy = shutil.copytree(Path(canary.__file__).parent, tmp_path / "tool" / "canary")

    def is_cached():
        command = [sys.executable, "-m", "canary", *app.arguments("fresh", *QUICKLY)]
        subprocess.run(command, cwd=copy.parent, check=True)
        return json.loads(app.report.read_text())["cells"][0]["cached"]

    assert [is_cached(), is_cached()] == [False, True]
    with (copy / "cell" / "agent" / "reads.py").open("a") as file:
        file.write("# Edited.\n")
    assert not is_cached()


def test_a_switch_has_its_own_last_green_pins_and_a_token_does_not(app, index, cache, monkeypatch):
    app.configure('retries = 0\nenv = ["QUICK", "API_TOKEN"]')
    check = "import app, os; assert os.environ['QUICK'] == '1' or app.answer() == 42"
    app.blames = True

    def run(quick, token):
        monkeypatch.setenv("QUICK", quick)
        monkeypatch.setenv("API_TOKEN", token)
        return app.run("fresh", "--", "python", "-c", check)

    assert run("0", "mondays-word").code == 0
    index.add("dep", "2.0", BROKEN)
    assert run("1", "mondays-word").code == 0

    assert [cause["first_bad"] for cause in run("0", "tuesdays-word").report["causes"]] == ["2.0"]
    assert "days-word" not in stored_text(cache)
