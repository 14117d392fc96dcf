"""Both programs' command lines: help, `-v`, and what a wrong one does to result files."""

import subprocess
import sys

import pytest
from support.library import QUICKLY

from canary.cli import CANARY
from canary.cli.parser import parse
from canary.cli.program import start
from release.cli import RELEASE

COMMANDS = [
    pytest.param(program, verb, id=f"{program.name} {verb}")
    for program in (CANARY, RELEASE)
    for verb, command in program.commands.items()
    if command.options
]


def status(program, line):
    try:
        return start(program, line.split())
    except SystemExit as ending:
        return ending.code


@pytest.mark.pure
@pytest.mark.parametrize(("program", "verb"), COMMANDS)
def test_every_command_has_help_and_takes_v_on_either_side(program, verb, capsys):
    for line in (f"{verb} -v", f"-v {verb}"):
        assert parse(program, line.split()) == (verb, {"verbose": True})
    assert status(program, f"{verb} --help") == 0
    assert f"usage: {program.name} {verb} " in capsys.readouterr().out


@pytest.mark.pure
@pytest.mark.parametrize(
    ("program", "line", "code", "is_kept"),
    [
        (CANARY, "run --nonsense --json last", 2, False),
        (CANARY, "run --html last --python", 2, False),
        (CANARY, "run --junit=last --", 2, False),
        (CANARY, "rnu --json last", 2, False),
        (CANARY, "api check --nonsense --json last", 2, False),
        (CANARY, "api diff one --guide last", 2, False),
        (RELEASE, "check --nonsense --json last", 2, False),
        (CANARY, "run --json last --help", 0, True),
        (CANARY, "run --nonsense -- tool --json last", 2, True),
        (CANARY, "run --plan last --json last --nonsense", 2, True),
        (CANARY, "report last --json last --nonsense", 2, True),
        (CANARY, "notify --json last", 2, True),
    ],
)
def test_a_wrong_command_line_removes_results_but_no_input(
    program, line, code, is_kept, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "last").write_text("green")

    assert (status(program, line), (tmp_path / "last").exists()) == (code, is_kept)


def test_help_imports_no_dependency():
    command = [sys.executable, "-X", "importtime", "-m", "canary", "--help"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr

    assert not [name for name in ("packaging", "msgspec", "rich", "requests") if name in imports]


def test_v_shows_processes_and_requests_without_logins(app, index, monkeypatch):
    monkeypatch.setenv("UV_DEFAULT_INDEX", index.url.replace("://", "://me:open-sesame@"))

    result = app.run("matrix", "-v", *QUICKLY)

    assert result.code == 0
    assert "GET http://" in result.output
    assert "pip compile" in result.output
    assert "open-sesame" not in result.output
    assert "GET http://" not in app.run("matrix", *QUICKLY).output
