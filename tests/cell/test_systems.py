"""What sets macOS and Windows apart. On Linux their ways are simulated."""

import os
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

import psutil
import pytest
from support.library import BROKEN, QUICKLY

from canary._util import warden

simulated = pytest.mark.skipif(sys.platform != "linux", reason="simulates another system")
# Only Linux lets a process adopt orphans.
WITHOUT_ADOPTION = """\
import ctypes, runpy, sys, types
ctypes.CDLL = lambda _: types.SimpleNamespace(prctl=lambda *_: -1)
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
"""
# As a venv's python.exe does, it starts the interpreter and takes it along when it is ended.
LAUNCHER = """\
#!{python} -IS
import os, signal, subprocess, sys
arguments = sys.argv[1:]
if arguments[2:3] == [{warden!r}]:
    arguments[2:2] = ["-c", {without_adoption!r}]
child = subprocess.Popen([{python!r}, *arguments])
signal.signal(signal.SIGTERM, lambda *_: child.kill())
sys.exit(child.wait())
"""
LEAVES_A_SERVER = """
import app, os, pathlib, subprocess, sys
sleep = [sys.executable, "-IS", "-c", "import time; time.sleep(60)"]
server = subprocess.Popen(sleep, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, {})
pathlib.Path(sys.argv[1]).write_text(str(server.pid))
"""


def launch_through(python, tmp_path, monkeypatch):
    launcher = tmp_path / "launcher"
    launcher.write_text(
        LAUNCHER.format(python=python, warden=warden.__file__, without_adoption=WITHOUT_ADOPTION)
    )
    launcher.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(launcher))


def ends_its_server(app, tmp_path, options="start_new_session=True"):
    note = tmp_path / "server"
    result = app.run("fresh", "--", "python", "-c", LEAVES_A_SERVER.format(options), note)
    assert result.verdicts == ["passed"]
    try:
        return psutil.Process(int(note.read_text())).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_break_is_found_and_blamed(app, index):
    app.blames = True
    app.lock("dep==1.0")
    index.add("dep", "2.0", BROKEN)

    result = app.run("pinned", "fresh", *QUICKLY)

    assert result.verdicts == ["passed", "failed"]
    assert [cause["first_bad"] for cause in result.report["causes"]] == ["2.0"]


@pytest.mark.skipif(sys.platform == "linux", reason="test_processes.py has more for Linux")
def test_a_detached_server_ends_with_its_cell(app, tmp_path):
    assert ends_its_server(app, tmp_path)


@simulated
@pytest.mark.parametrize("options", ["start_new_session=True", "env={}"])
def test_a_cell_finishes_behind_a_launcher_and_leaves_nothing(app, tmp_path, monkeypatch, options):
    launch_through(sys.executable, tmp_path, monkeypatch)

    assert ends_its_server(app, tmp_path, options)


@simulated
def test_psutil_need_not_be_in_the_interpreters_own_packages(app, tmp_path, monkeypatch):
    venv.create(tmp_path / "bare", symlinks=True)
    launch_through(str(tmp_path / "bare/bin/python"), tmp_path, monkeypatch)

    assert ends_its_server(app, tmp_path)


def test_a_process_whose_variables_cannot_be_read_is_passed_over(monkeypatch):
    marker, environ = f"CANARY_TEST_{os.urandom(8).hex().upper()}", psutil.Process.environ
    sleep = [sys.executable, "-c", "import time; print(flush=True); time.sleep(60)"]
    with subprocess.Popen(sleep, env={**os.environ, marker: "1"}, stdout=subprocess.PIPE) as marked:
        marked.stdout.readline()

        def as_on_macos(process):
            if process.pid != marked.pid:
                raise SystemError("proc_environ returned a result with an exception set")
            return environ(process)

        monkeypatch.setattr(psutil.Process, "environ", as_on_macos)
        warden.end_processes(marker=marker)

        assert marked.poll() is not None


@pytest.mark.skipif(os.name == "nt", reason="it has named pipes in place of these sockets")
def test_a_socket_fits_below_a_cells_temporary_folder(app, monkeypatch):
    # As long as /private/var/folders/xx/THIRTY_CHARACTERS/T.
    with tempfile.TemporaryDirectory("x" * 40, dir="/tmp") as long:
        Path(long).chmod(0o755)
        monkeypatch.setattr(tempfile, "tempdir", long)
        manager = "import app, multiprocessing; multiprocessing.Manager().shutdown()"

        assert app.run("fresh", "--", "python", "-c", manager).verdicts == ["passed"]
