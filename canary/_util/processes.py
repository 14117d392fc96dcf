"""The one place that starts processes, so that each has a time limit and can be stopped."""

import contextlib
import functools
import importlib.util
import shlex
import signal
import subprocess
import sys
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, NamedTuple

from canary._util import threads, verbose, warden
from canary._util.errors import Trouble

# Variables that every process gets, so that a later run can find the strays of a killed one.
_marks: dict[str, str] = {}


class Captured(NamedTuple):
    # None after a time-out.
    status: int | None
    output: bytes
    errors: bytes


@contextlib.contextmanager
def marked(name: str) -> Iterator[None]:
    _marks[name] = "1"
    try:
        yield
    finally:
        del _marks[name]


def _new_marker() -> str:
    return f"CANARY_CELL_{uuid.uuid4().hex.upper()}"


@functools.cache
def _psutil_folder() -> str:
    """The warden ignores site-packages and PYTHONPATH, so it is told where psutil is."""
    found = importlib.util.find_spec("psutil")
    return str(Path(found.origin).parents[1]) if found and found.origin else ""


def _dismiss(watcher: subprocess.Popen[bytes]) -> None:
    assert watcher.stdin
    watcher.stdin.close()


def _kill_tree(process: subprocess.Popen[bytes]) -> None:
    if process.returncode is None:
        warden.end_processes(parent=process.pid)
        process.kill()


@contextlib.contextmanager
def _started(
    command: Sequence[str],
    variables: Mapping[str, str],
    folder: Path,
    end: Callable[[subprocess.Popen[bytes]], None],
    errors: int = subprocess.PIPE,
) -> Iterator[subprocess.Popen[bytes]]:
    def start() -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            command,
            env={**variables, **_marks},
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            # Out of the terminal's reach: Ctrl-C must not end the one that cleans up.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )

    with threads.stoppable(start, end) as process, process:
        try:
            yield process
        finally:
            end(process)  # After Ctrl-C this is what ends the command.
            process.wait()
    threads.check()


def interact(command: Sequence[str], variables: Mapping[str, str], folder: Path) -> int:
    """Run `command` on the user's terminal, where Ctrl-C is meant for it."""
    marker = _new_marker()
    previous = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        status = subprocess.call(command, env={**variables, marker: "1"}, cwd=folder)
    finally:
        warden.end_processes(marker=marker)
        signal.signal(signal.SIGINT, previous)
    return status if status >= 0 else 128 - status


def capture(
    command: Sequence[str],
    variables: Mapping[str, str],
    folder: Path,
    timeout: float,
    *,
    merged: bool = False,
) -> Captured:
    """Run a tool that leaves nothing behind, without the cost of a warden."""
    verbose.say(f"run {shlex.join(command)}")
    errors = subprocess.STDOUT if merged else subprocess.PIPE
    with (
        _started(command, variables, folder, _kill_tree, errors) as process,
        threads.after(timeout, lambda: _kill_tree(process)) as is_late,
    ):
        output, complaints = process.communicate()
    return Captured(None if is_late.is_set() else process.returncode, output, complaints or b"")


def supervise(
    command: Sequence[str],
    variables: Mapping[str, str],
    folder: Path,
    timeout: float,
    read: Callable[[IO[bytes]], None],
) -> int | None:
    """Run `command` and leave none of its processes behind.

    `read` gets its output. The result is the exit status, or None after a time-out.
    """
    verbose.say(f"run {shlex.join(command)}")
    marker = _new_marker()
    watcher = [sys.executable, "-I", "-S", warden.__file__, str(timeout), marker, _psutil_folder()]
    with _started([*watcher, *command], variables, folder, _dismiss) as process:
        assert process.stdout
        assert process.stderr
        output = process.stderr
        reading = threads.detached(lambda: read(output))
        # If the reader fails, say on a full disk, the command must not block on its pipe.
        reading.add_done_callback(lambda _: output.close())
        ending = process.stdout.read().decode()
        if not ending:
            warden.end_processes(marker=marker)
        reading.result()
    if ending == "timeout":
        return None
    if not ending:
        raise Trouble(f"the process that watched {command[0]} was killed")
    if ending.startswith("unstarted: "):
        raise Trouble(f"cannot start {command[0]}: {ending.removeprefix('unstarted: ')}")
    return int(ending)
