"""The `canary` command. It imports the engine only once the arguments are known to need it."""

import argparse
import contextlib
import io
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from canary import __version__
from canary.errors import Obstacle, UsageError
from canary.words import inert

INTERRUPTED = 130
_LANES = """\
lanes (default: pinned if there is a lock, fresh, latest):
  pinned     the lock file
  fresh      the newest inside the declared bounds: what users get today
  latest     the newest upstreams, past the subject's own bounds
  lowest     the declared floors
  matrix     releases of one upstream at a time, on each Python
  published  the subject's release on the index, with today's dependencies
  live       the lock, with the network and the named secrets

`-- COMMAND ...` runs a command in place of pytest.
Each option is also a key under [tool.canary] in pyproject.toml.
Exit status: 0 green, 1 red, 2 wrong call or configuration, 3 inconclusive.
"""


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="canary",
        description="Test a library against pinned, newest and old releases of its dependencies.",
    )
    parser.add_argument("--version", action="version", version=f"compat-canary {__version__}")
    commands = parser.add_subparsers(dest="verb", required=True, metavar="COMMAND")
    run = commands.add_parser(
        "run",
        help="run the tests in each lane",
        usage="canary run [LANE ...] [options] [-- COMMAND ...]",
        description="Run the project's tests, keyless, against the installed wheel.",
        epilog=_LANES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        argument_default=argparse.SUPPRESS,
        allow_abbrev=False,
    )
    option = run.add_argument
    option("--project", metavar="DIR", help="the folder with the tests (default: this one)")
    option("--subject", metavar="REQ|DIR", help="the library to test (default: the project)")
    option(
        "--upstream",
        action="append",
        metavar="NAME",
        help="a dependency to watch, or 'NAME @ URL' (default: all direct ones)",
    )
    option("--with", action="append", metavar="REQ", help="a further requirement of the tests")
    option("--python", action="append", metavar="VERSION|PATH", help="an interpreter; repeats")
    option("--versions", metavar="SPECIFIER", help="matrix: every release that matches")
    option("--pre", action="store_true", help="latest and matrix: take pre-releases too")
    option("--as-of", metavar="WHEN", help="see the index as it was at a date or time (UTC)")
    option("--lock", metavar="FILE", help="the lock for pinned and live")
    option("--timeout", metavar="SECONDS", help="for one cell's tests (default: 1800)")
    option("--jobs", metavar="N", help="cells to run at once (default: one per core)")
    option("--no-cache", action="store_true", help="run every cell again")
    option("--json", metavar="FILE", help="write the report there")
    return parser


def _parse(arguments: list[str]) -> tuple[str, Path, dict[str, Any]]:
    """The verb, the project's folder, and the settings that the flags give."""
    split = arguments.index("--") if "--" in arguments else len(arguments)
    # Lanes are what argparse leaves over, so they may stand before, between or after the options.
    parsed, lanes = _parser().parse_known_args(arguments[:split])
    flags = {name.replace("_", "-"): value for name, value in vars(parsed).items()}
    for word in lanes:
        if word.startswith("-"):
            raise UsageError(f"there is no option {word}. `canary run --help` lists them.")
    if lanes:
        flags["lanes"] = lanes
    if split < len(arguments):
        flags["command"] = arguments[split + 1 :]
        if not flags["command"] or flags["command"][0].startswith("-"):
            raise UsageError(
                "`--` must be followed by a command. Options for pytest go in pytest-args."
            )
    return flags.pop("verb"), Path(flags.pop("project", ".")), flags


def _run(folder: Path, flags: dict[str, Any]) -> int:
    from canary.project import project
    from canary.run import run
    from canary.views import terminal
    from canary.views.progress import Progress

    loaded = project.load(folder, flags)
    if "versions" in flags and "matrix" not in loaded.configuration.settings().lanes:
        raise UsageError("--versions chooses the releases of the matrix: `canary run matrix ...`")
    with Progress() as progress:
        report = run(loaded, progress)
    terminal.show(report)
    return report.status.exit_code


@contextlib.contextmanager
def _stopping_cleanly() -> Iterator[None]:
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
        _, folder, flags = _parse(list(sys.argv[1:] if arguments is None else arguments))
        with _stopping_cleanly():
            return _run(folder, flags)
    except UsageError as error:
        print(f"canary: {inert(str(error))}", file=sys.stderr)
        return 2
    except (Obstacle, OSError) as error:
        print(f"canary: inconclusive: {inert(str(error))}", file=sys.stderr)
        return 3
    except KeyboardInterrupt:
        print("canary: interrupted", file=sys.stderr)
        return INTERRUPTED
