"""Run a command of either program, and turn whatever ends it into an exit status."""

import contextlib
import importlib
import io
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import takewhile
from typing import TextIO

from canary._util import verbose
from canary._util.errors import Obstacle, UsageError
from canary._util.words import inert, without_credentials
from canary.cli.parser import Flags, Program, parse

INTERRUPTED = 130


@contextlib.contextmanager
def _stopping_cleanly() -> Iterator[None]:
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


def say(lines: Iterable[str], file: TextIO | None = None) -> None:
    """Print without logins, or anything that could steer a terminal."""
    for line in lines:
        print(inert(without_credentials(line)), file=file)


def complain(text: str) -> None:
    say(text.split("\n"), sys.stderr)


def guarded(program: Program, action: Callable[[], int]) -> int:
    """Return the status of `action`, or explain the error that ends it and return that one's."""
    # Most threads here make short system calls, and after each would wait 5 ms for the GIL.
    sys.setswitchinterval(0.0002)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with _stopping_cleanly():
            return action()
    except UsageError as error:
        status, message = 2, str(error)
    except BrokenPipeError:  # Whoever read the output, such as `head`, has had enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 3
    except (Obstacle, OSError) as error:
        status, message = 3, f"inconclusive: {error}"
    except KeyboardInterrupt:
        status, message = INTERRUPTED, "interrupted"
    except Exception:  # Python's own status for it is 1, which would read as red.
        complain(traceback.format_exc().rstrip())
        status, message = 3, "inconclusive: this is a fault in compat-canary"
    complain(f"{program.name}: {message}")
    return status


def prepare(program: Program, arguments: list[str]) -> tuple[str, Flags]:
    """Remove the results that a command line outdates, and only then parse it."""
    if not {"-h", "--help", "--version"} & {*takewhile("--".__ne__, arguments)}:
        from canary.cli.results import withdraw_results  # `--help` does without.

        withdraw_results(program, arguments)
    return parse(program, arguments)


def perform(program: Program, verb: str, flags: Flags) -> int:
    """Import a command's module and run it, so that no command pays for the others' start."""
    verbose.switch(on=flags.pop("verbose", False))
    try:
        module = importlib.import_module(f"{program.package}.{verb.replace(' ', '_')}")
        return int(module.main(flags))
    finally:
        verbose.switch(on=False)


def start(program: Program, arguments: Sequence[str] | None = None) -> int:
    """Run a command line, by default this process's, and return the exit status."""
    words = list(sys.argv[1:] if arguments is None else arguments)
    return guarded(program, lambda: perform(program, *prepare(program, words)))
