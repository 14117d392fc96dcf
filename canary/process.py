"""The one place that starts long-running processes, so that all of them can be stopped."""

import contextlib
import signal
import subprocess
import sys
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import IO, TypeVar

from canary import warden
from canary.errors import Interrupted, Trouble

T = TypeVar("T")


def _new_marker() -> str:
    return f"CANARY_CELL_{uuid.uuid4().hex.upper()}"


def _dismiss(watcher: subprocess.Popen[bytes]) -> None:
    assert watcher.stdin
    watcher.stdin.close()


def _kill_tree(process: subprocess.Popen[bytes]) -> None:
    if process.returncode is None:
        warden.end_processes(parent=process.pid)
        process.kill()


class Processes:
    def __init__(self, marker: str = "CANARY_RUN") -> None:
        """`marker` is a variable that every process gets, so that a later run can find strays."""
        self._marker = marker
        self._lock = threading.Lock()
        self._running: dict[subprocess.Popen[bytes], Callable[[], None]] = {}
        self._stopping = False

    def stop(self) -> None:
        """End what is running and refuse to start more."""
        with self._lock:
            self._stopping = True
            for end in self._running.values():
                end()

    @contextlib.contextmanager
    def limited_to(self, seconds: float) -> Iterator[None]:
        """Within this block, stop once `seconds` have passed."""
        timer = threading.Timer(seconds, self.stop)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()
        self._stopping = False

    def awaiting(self, work: Callable[[], T], seconds: float) -> T:
        """Do work that nothing can interrupt, such as a request, but wait no longer than a stop."""
        result: Future[T] = Future()

        def do() -> None:
            try:
                result.set_result(work())
            except Exception as error:
                result.set_exception(error)

        threading.Thread(target=do, daemon=True).start()
        deadline = time.monotonic() + seconds
        while not wait([result], 0.1).done:
            if self._stopping:
                raise Interrupted
            if time.monotonic() > deadline:
                raise TimeoutError(f"it takes more than {seconds:g} s")
        return result.result()

    def interact(
        self, command: Sequence[str], *, variables: Mapping[str, str], folder: Path
    ) -> int:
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
        self, command: Sequence[str], *, variables: Mapping[str, str], folder: Path, timeout: float
    ) -> tuple[int | None, bytes]:
        """Run a tool that leaves nothing behind, without the cost of a warden."""
        with self._start(command, variables, folder, _kill_tree, subprocess.STDOUT) as process:
            assert process.stdout
            limit = threading.Timer(timeout, _kill_tree, [process])
            limit.start()
            try:
                output, status = process.stdout.read(), process.wait()
                timed_out = not limit.is_alive()
            finally:
                limit.cancel()
        if self._stopping:
            raise Interrupted
        return None if timed_out else status, output

    def run(
        self,
        command: Sequence[str],
        *,
        variables: Mapping[str, str],
        folder: Path,
        timeout: float,
        read: Callable[[IO[bytes]], None],
    ) -> int | None:
        """Run `command` and leave none of its processes behind.

        `read` gets its output. The result is the exit status, or None after a time-out.
        """
        marker = _new_marker()
        watched = [sys.executable, "-I", "-S", warden.__file__, str(timeout), marker, *command]
        with (
            ThreadPoolExecutor(1) as reader,
            self._start(watched, {**variables, marker: "1"}, folder, _dismiss) as process,
        ):
            assert process.stdout
            assert process.stderr
            output = process.stderr
            reading = reader.submit(read, output)
            # If the reader fails, say on a full disk, the command must not block on its pipe.
            reading.add_done_callback(lambda _: output.close())
            ending = process.stdout.read().decode()
            if not ending:
                warden.end_processes(marker=marker)
            reading.result()
        if self._stopping:
            raise Interrupted
        if ending == "timeout":
            return None
        if not ending:
            raise Trouble(f"the process that watched {command[0]} was killed")
        if ending.startswith("unstarted: "):
            raise Trouble(f"cannot start {command[0]}: {ending.removeprefix('unstarted: ')}")
        return int(ending)

    @contextlib.contextmanager
    def _start(
        self,
        command: Sequence[str],
        variables: Mapping[str, str],
        folder: Path,
        end: Callable[[subprocess.Popen[bytes]], None],
        errors: int = subprocess.PIPE,
    ) -> Iterator[subprocess.Popen[bytes]]:
        with self._lock:
            if self._stopping:
                raise Interrupted
            process = subprocess.Popen(
                command,
                env={**variables, self._marker: "1"},
                cwd=folder,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                # Out of the terminal's reach: Ctrl-C must not end the one that cleans up.
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
            self._running[process] = lambda: end(process)
        with process:
            try:
                yield process
            finally:
                with self._lock:
                    del self._running[process]
                # After Ctrl-C this is what ends the command.
                end(process)
                process.wait()
