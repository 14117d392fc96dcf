"""A throwaway Pixeltable home, whose Postgres ends with this process."""

import atexit
import contextlib
import os
import shutil
import signal
import tempfile
from pathlib import Path

import psutil

# Postgres puts its Unix socket 34 bytes below the temporary folder, and macOS allows 103 in all.
LONGEST_TEMP_PATH = 65
SHUTDOWN_POLLS = 500
POLL_SECONDS = 0.02


def use_throwaway_home():
    """Call once, before Pixeltable is imported."""
    parent = Path(tempfile.gettempdir()).resolve()
    if os.name == "posix" and len(os.fsencode(parent)) > LONGEST_TEMP_PATH:
        parent = Path("/tmp")
    home = Path(tempfile.mkdtemp(prefix="pxt-", dir=parent))

    # Inherited settings could point at a database that holds somebody's data.
    for name in [name for name in os.environ if name.startswith("PIXELTABLE_")]:
        del os.environ[name]
    os.environ["PIXELTABLE_HOME"] = str(home)
    os.environ["PIXELTABLE_LOG_LEVEL"] = "WARNING"  # or its bookkeeping buries a failure's report

    # Exit handlers run in reverse, so this one follows pgserver's, which writes into the home.
    atexit.register(_remove, home)


def _remove(home):
    _stop_postgres(home / "pgdata" / "postmaster.pid")
    shutil.rmtree(home, ignore_errors=True)


def _stop_postgres(pid_file):
    with contextlib.suppress(FileNotFoundError, psutil.NoSuchProcess):
        server = psutil.Process(int(pid_file.read_text().splitlines()[0]))
        # SIGQUIT neither waits for clients nor saves data that is about to be deleted.
        server.send_signal(getattr(signal, "SIGQUIT", signal.SIGTERM))
        for _ in range(SHUTDOWN_POLLS):
            # The server is not our child: if nothing reaps it, one long wait would run its course.
            if server.status() == psutil.STATUS_ZOMBIE:
                return
            with contextlib.suppress(psutil.TimeoutExpired):
                server.wait(POLL_SECONDS)
                return
        server.kill()
