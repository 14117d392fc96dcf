"""`-v`: each process, request and decision, on standard error."""

import sys
import threading
import time

from canary._util.words import inert, without_credentials

_is_on = threading.Event()


def switch(*, on: bool) -> None:
    _is_on.set() if on else _is_on.clear()


def say(text: str) -> None:
    """Print a line if `-v` was given. No variable's value or login belongs in it."""
    if _is_on.is_set():
        sys.stderr.write(f"{time.strftime('%H:%M:%S')} {inert(without_credentials(text))}\n")
