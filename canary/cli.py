"""The `canary` command. It imports the engine only once the arguments are known to need it."""

import contextlib
import io
import signal
import sys
import threading
from collections.abc import Iterator, Sequence

from canary.arguments import parse
from canary.errors import Obstacle, UsageError
from canary.words import inert

INTERRUPTED = 130


@contextlib.contextmanager
def stopping_cleanly() -> Iterator[None]:
    """Treat a request to terminate like Ctrl-C, so that cells are cleaned up."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        verb, flags = parse(list(sys.argv[1:] if arguments is None else arguments))
        with stopping_cleanly():
            from canary.commands import perform

            return perform(verb, flags)
    except UsageError as error:
        print(f"canary: {inert(str(error))}", file=sys.stderr)
        return 2
    except (Obstacle, OSError) as error:
        print(f"canary: inconclusive: {inert(str(error))}", file=sys.stderr)
        return 3
    except KeyboardInterrupt:
        print("canary: interrupted", file=sys.stderr)
        return INTERRUPTED
