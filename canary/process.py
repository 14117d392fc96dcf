"""The one place that starts long-running processes, so that all of them can be stopped."""

import contextlib
import signal
import subprocess
import sys
import threading
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO

from canary import warden
from canary.errors import Interrupted, Trouble


def _new_marker() -> str:
    return f"CANARY_CELL_{uuid.uuid4().hex.upper()}"


class Processes:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._running: set[subprocess.Popen[bytes]] = set()
        self._stopping = False

    def stop(self) -> None:
        """End what is running and refuse to start more."""
        with self._lock:
            self._stopping = True
            for process in self._running:
                assert process.stdin
                process.stdin.close()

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
        watched = [sys.executable, "-I", warden.__file__, str(timeout), marker, *command]
        with (
            ThreadPoolExecutor(1) as reader,
            self._start(watched, {**variables, marker: "1"}, folder) as process,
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
        self, command: list[str], variables: dict[str, str], folder: Path
    ) -> Iterator[subprocess.Popen[bytes]]:
        with self._lock:
            if self._stopping:
                raise Interrupted
            process = subprocess.Popen(
                command,
                env=variables,
                cwd=folder,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                # Out of the terminal's reach: Ctrl-C must not end the one that cleans up.
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
            self._running.add(process)
        with process:
            try:
                yield process
            finally:
                with self._lock:
                    self._running.remove(process)
                # After Ctrl-C this is what ends the command.
                assert process.stdin
                process.stdin.close()
                process.wait()
