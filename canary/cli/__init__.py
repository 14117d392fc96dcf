"""The `canary` command. It imports the engine only once the arguments are known to need it."""

import contextlib
import io
import os
import signal
import sys
import threading
import traceback
from collections.abc import Iterator, Sequence

from canary._util.errors import Obstacle, UsageError
from canary._util.words import inert, without_credentials
from canary.cli.commands import COMMANDS
from canary.cli.parser import parse

INTERRUPTED = 130


@contextlib.contextmanager
def stopping_cleanly() -> Iterator[None]:
    """Treat a request to terminate like Ctrl-C, so that cells are cleaned up."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def interrupt(*_: object) -> None:
        # A second Ctrl-C would cut the clean-up short.
        for number in handlers:
            signal.signal(number, lambda *_: None)
        raise KeyboardInterrupt

    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    for number in handlers:
        signal.signal(number, interrupt)
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def own_fault(program: str) -> int:
    """Report the exception at hand. Python's own status for it is 1, which would read as red."""
    print(*map(inert, traceback.format_exc().splitlines()), sep="\n", file=sys.stderr)
    print(f"{program}: inconclusive: this is a fault in compat-canary", file=sys.stderr)
    return 3


def _perform(arguments: list[str]) -> int:
    if arguments[:1] == ["api"]:
        from canary.cli.api import main as api

        return api(arguments[1:])
    verb, flags = parse(arguments)
    return COMMANDS[verb](flags)


def main(arguments: Sequence[str] | None = None) -> int:
    # Most threads here make short system calls, and after each would wait 5 ms for the GIL.
    sys.setswitchinterval(0.0002)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with stopping_cleanly():
            return _perform(list(sys.argv[1:] if arguments is None else arguments))
    except UsageError as error:
        print(f"canary: {inert(without_credentials(str(error)))}", file=sys.stderr)
        return 2
    except BrokenPipeError:  # Whoever read the output, such as `head`, has had enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 3
    except (Obstacle, OSError) as error:
        print(f"canary: inconclusive: {inert(without_credentials(str(error)))}", file=sys.stderr)
        return 3
    except KeyboardInterrupt:
        print("canary: interrupted", file=sys.stderr)
        return INTERRUPTED
    except Exception:
        return own_fault("canary")
