"""The files that a run writes: an earlier run's are never taken for its result, or as its input."""

import contextlib

import pytest
from support.library import QUICKLY

from canary.cli import main

FILES = {"json": "out/last.json", "html": "last.html", "junit": "out/../last.xml"}
SETTINGS = "".join(f'{kind} = "{name}"\n' for kind, name in FILES.items())
FLAGS = [f"--{kind}={name}" for kind, name in FILES.items()]


def canary(app, *arguments):
    with contextlib.chdir(app.folder):
        return main(list(map(str, arguments)))


def leave_results(app, text="green"):
    app.write(dict.fromkeys(FILES.values(), text))


def left(app):
    return [kind for kind, name in FILES.items() if (app.folder / name).exists()]


@pytest.mark.parametrize("by_flag", [False, True])
@pytest.mark.parametrize(
    ("arguments", "setting"),
    [
        (["run", "nonsense"], ""),
        (["run"], "retries = 'many'"),
        (["run", "--shard", "1"], ""),
        (["run", "--plan", "absent.json", "--shard", "1"], ""),
        (["blame", "--good", "nonsense"], ""),
        (["bounds", "--write"], ""),
    ],
)
def test_a_wrong_call_leaves_no_earlier_result(app, arguments, setting, by_flag):
    app.configure(setting if by_flag else SETTINGS + setting)
    leave_results(app)

    assert (canary(app, *arguments, *FLAGS * by_flag), left(app)) == (2, [])


@pytest.mark.parametrize(("ending", "code"), [(KeyboardInterrupt, 130), (RuntimeError, 3)])
def test_a_run_that_is_cut_short_leaves_no_earlier_result(app, monkeypatch, ending, code):
    def end(*_, **__):
        raise ending

    monkeypatch.setattr("tempfile.mkdtemp", end)
    app.configure(SETTINGS)
    leave_results(app)

    assert (canary(app, "run", "fresh"), left(app)) == (code, [])


def test_a_file_that_cannot_be_written_does_not_spare_the_others(app):
    leave_results(app)

    assert canary(app, "run", *FLAGS, "--html=app") == 2
    assert left(app) == ["html"]


@pytest.mark.parametrize(
    ("arguments", "kept"),
    [
        (["report", *FLAGS], []),
        (["plan", "--shards=0", FLAGS[0]], []),
        (["plan", "--list-pythons"], ["json", "html", "junit"]),
        (["api", "diff", "absent", "absent", FLAGS[0], "--guide=last.html"], ["junit"]),
    ],
)
def test_other_commands_remove_only_results_that_they_outdate(app, arguments, kept):
    app.configure(SETTINGS)
    leave_results(app)

    canary(app, *arguments)

    assert left(app) == kept


@pytest.mark.parametrize("overridden", [False, True])
def test_earlier_results_reach_neither_the_build_nor_the_tests_nor_the_key(app, capsys, overridden):
    check = "import pathlib; assert not list(pathlib.Path().rglob('last.*'))"
    app.declare(before=check)
    app.configure(SETTINGS + 'include = ["out"]')
    flags = [f"--{kind}=../other.{kind}" for kind in FILES] * overridden

    for night in ("first", "second"):
        leave_results(app, night)
        assert canary(app, "run", "fresh", *flags, *QUICKLY[:-1], f"import app; {check}") == 0

    assert "cached" in capsys.readouterr().out
    assert left(app) == list(FILES)
    assert canary(app, "shell", *QUICKLY[:-1], check) == 0


def test_a_plan_in_the_configured_file_serves_every_shard(app):
    app.configure(SETTINGS)
    assert canary(app, "plan", "fresh", "latest", "--shards=2", *QUICKLY) == 0

    for number, flags in ((1, ["--json=../first.json"]), (2, [])):
        assert canary(app, "run", "--plan", FILES["json"], "--shard", number, *flags) == 0
