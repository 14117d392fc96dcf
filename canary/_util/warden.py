"""Run one command, then end every process that it started.

Usage: python -I -S warden.py TIMEOUT MARKER PSUTIL_FOLDER COMMAND...

This is a process of its own for two reasons. On Linux it adopts the command's orphans, so a
detached server stays its descendant. And it outlives the tool: when standard input closes, for
whatever reason, it cleans up. The command's output goes to standard error. Standard output gets
the exit status, "timeout", "stopped" or "unstarted: REASON".
"""

import contextlib
import os
import queue
import subprocess
import sys
import threading
import time

GRACE_SECONDS = 3.0
_PR_SET_CHILD_SUBREAPER = 36


def end_processes(
    *, parent: int | None = None, marker: str | None = None, session: int | None = None
) -> None:
    """End the descendants of `parent`, the members of `session`, and all with `marker` set."""
    import psutil  # Slow to import, and most commands leave nothing behind.

    def is_alive(process: psutil.Process) -> bool:
        with contextlib.suppress(psutil.Error):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        return False

    def belongs(process: psutil.Process) -> bool:
        # macOS hides the variables of its own programs: github.com/giampaolo/psutil/issues/2084
        # It may also raise SystemError: github.com/giampaolo/psutil/pull/2854
        with contextlib.suppress(psutil.Error, OSError, SystemError):
            is_member = hasattr(os, "getsid") and os.getsid(process.pid) == session
            return process.pid != os.getpid() and (is_member or marker in process.environ())
        return False

    found: set[psutil.Process] = set()
    asked: set[psutil.Process] = set()
    started = time.monotonic()
    # A process in uninterruptible sleep outlasts SIGKILL, so the wait has an end.
    while (waited := time.monotonic() - started) < 3 * GRACE_SECONDS:
        if parent is not None:
            with contextlib.suppress(psutil.Error):
                found.update(psutil.Process(parent).children(recursive=True))
        if marker:
            found.update(filter(belongs, psutil.process_iter()))
        found = set(filter(is_alive, found))
        if not found:
            return
        for process in found:
            with contextlib.suppress(psutil.Error):
                if waited > GRACE_SECONDS:
                    process.kill()
                elif process not in asked:
                    # Asked first, a database frees its shared memory.
                    process.terminate()
        asked |= found
        time.sleep(0.02)


def _adopt_orphans() -> bool:
    if sys.platform != "linux":
        return False
    import ctypes

    return bool(ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0)


def _watch(timeout: float, marker: str, command: list[str]) -> str:
    adopting = _adopt_orphans()
    try:
        child = subprocess.Popen(
            command,
            # Only here: on Windows this process may be the child of a venv's launcher, and ends
            # with it, so the launcher must not have the marker.
            env={**os.environ, marker: "1"},
            stdin=subprocess.DEVNULL,
            stdout=sys.stderr,
            start_new_session=True,
        )
    except OSError as error:
        return f"unstarted: {error.strerror}"
    endings: queue.SimpleQueue[str] = queue.SimpleQueue()
    childless = threading.Event()

    def reap() -> None:
        if not adopting:
            endings.put(str(child.wait()))
            return
        with contextlib.suppress(ChildProcessError):
            while True:
                pid, status = os.wait()
                if pid == child.pid:
                    endings.put(str(os.waitstatus_to_exitcode(status)))
        childless.set()

    def listen() -> None:
        os.read(0, 1)
        endings.put("stopped")

    for task in (reap, listen):
        threading.Thread(target=task, daemon=True).start()
    try:
        ending = endings.get(timeout=timeout)
    except queue.Empty:
        ending = "timeout"
    if not childless.wait(0.01):
        end_processes(parent=os.getpid(), marker=None if adopting else marker, session=child.pid)
        childless.wait(1 if adopting else 0)
    return ending


if __name__ == "__main__":
    sys.path.append(sys.argv[3])
    os.write(1, _watch(float(sys.argv[1]), sys.argv[2], sys.argv[4:]).encode())
