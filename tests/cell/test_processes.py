"""However a cell ends, every process that it started is gone, and no other is touched."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from support.library import QUICKLY
from support.waiting import eventually

# A server that detaches twice, forgets its environment and ignores a polite request.
DAEMON = """
    import os, signal, sys, time
    ready, announce = os.pipe()
    if not os.fork():
        os.setsid()
        if os.fork():
            os._exit(0)
        if sys.argv[3:]:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
        with open(sys.argv[1] + ".new", "w") as file:
            file.write(f"{os.getpid()} {os.getcwd()}")
        os.rename(sys.argv[1] + ".new", sys.argv[1])
        os.execve("/bin/sleep", ["sleep", "60"], {})
    os.close(announce)
    os.read(ready, 1)
    time.sleep(float(sys.argv[2]))
"""


@pytest.fixture
def note(app, tmp_path):
    """Where the daemon writes its id and its folder."""
    app.write({"daemon.py": DAEMON})
    app.configure("retries = 0")
    with subprocess.Popen(["sleep", "60"]) as bystander:
        yield tmp_path / "daemon"
        assert bystander.poll() is None
        bystander.kill()


def is_gone(note):
    return not psutil.pid_exists(int(note.read_text().split()[0]))


def test_on_finish(app, note):
    result = app.run("fresh", "--", "python", "daemon.py", note, 0, "stubborn")

    assert result.verdicts == ["passed"]
    assert is_gone(note)


def test_on_time_out(app, note):
    result = app.run("fresh", "--timeout", 1, "--", "python", "daemon.py", note, 60)

    assert result.verdicts == ["timed-out"]
    assert is_gone(note)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_when_the_tool_is_stopped(app, note, stop):
    app.report.write_text('{"status": "green"}')
    arguments = app.arguments("fresh", "--", "python", "daemon.py", note, 60)
    with subprocess.Popen(
        [sys.executable, "-m", "canary", *arguments],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # A shell starts background jobs with Ctrl-C ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as tool:
        eventually(note.exists)
        os.killpg(tool.pid, stop)
        errors = tool.stderr.read()

    if stop == signal.SIGKILL:
        eventually(lambda: is_gone(note))
        assert app.run("fresh", *QUICKLY).code == 0
    else:
        assert (tool.returncode, "Traceback" in errors) == (130, False)
        assert is_gone(note)
        assert not app.report.exists()
    assert not Path(note.read_text().split(" ", 1)[1]).exists()


def test_cells_run_side_by_side(app, index, tmp_path):
    index.add("dep", "2.0")
    meet = (
        f"touch {tmp_path}/met.$$; until [ $(ls {tmp_path}/met.* | wc -l) = 2 ]; do sleep .05; done"
    )

    result = app.run("matrix", "--jobs", 2, "--timeout", 20, "--", "sh", "-c", meet)

    assert result.verdicts == ["passed", "passed"]


def test_a_log_keeps_both_ends_of_a_flood(app):
    flood = "print('first'); print(('x' * 999 + '\\n') * 30_000); print('last')"

    log = Path(app.run("fresh", "--", "python", "-c", flood).cell["log"]).read_text()

    assert (log[:5], log[-5:]) == ("first", "last\n")
    assert len(log) < 10_000_000


def test_a_command_that_does_not_exist_is_no_test_failure(app):
    result = app.run("fresh", "--", "no-such-program")

    assert (result.code, result.verdicts) == (3, ["infrastructure"])
    assert "cannot start no-such-program" in result.output
