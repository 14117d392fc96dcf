"""The command line of `canary`."""

import argparse
import re
from typing import Any

from canary import __version__
from canary._util.errors import UsageError
from canary.config.lanes import LANES

Flags = dict[str, Any]

_LANES = "lanes (default: pinned if there is a lock, fresh, latest):\n{}\n".format(
    "".join(f"  {name:<11}{summary}\n" for name, summary in LANES.items())
)
_ENDS = "X is a date or a time, a lock file, or NAME==VERSION.\n"
_EPILOG = """\
`-- COMMAND ...` runs a command in place of pytest.
Lasting settings go under [tool.canary] in pyproject.toml, by the same names.
Exit status: 0 green, 1 red, 2 wrong call or configuration, 3 inconclusive.
"""
_SHELL = """\
LANE is fresh unless you name another. --with NAME==VERSION overrides its choice.
The environment is keyless, and what you change in it is discarded.
"""
_CACHE = """\
CANARY_CACHE_DIR moves it. After a run, what was used longest ago is cleared
until it is within CANARY_CACHE_LIMIT (default: 10GB).
"""

# Each option's value, or None for a switch, and its help.
_OPTIONS: dict[str, tuple[str | None, str]] = {
    "good": ("X", "what works (default: the control)"),
    "bad": ("X", "what fails (default: today)"),
    "write": (None, "put the suggested bounds into pyproject.toml"),
    "project": ("DIR", "the folder with the tests (default: this one)"),
    "subject": ("REQ|DIR", "the library to test (default: the project)"),
    "with": ("REQ", "a further requirement of the tests; repeats"),
    "python": ("VERSION|PATH", "an interpreter"),
    "as-of": ("WHEN", "see the index as it was at a date or time (UTC)"),
    "upstream": ("NAME", "a dependency to watch (default: all direct ones); repeats"),
    "lock": ("FILE", "the lock file"),
    "versions": ("SPECIFIER", "matrix: every release that matches"),
    "pre": (None, "latest and matrix: take pre-releases too"),
    "timeout": ("SECONDS", "for one cell's tests (default: 1800)"),
    "jobs": ("N", "cells to run at once (default: one per core)"),
    "no-cache": (None, "run every cell again"),
    "no-blame": (None, "do not search for the release behind a failure"),
    "blame-budget": ("SECONDS", "for that search (default: 900)"),
    "plan": ("FILE", "from `canary plan`"),
    "shard": ("N", "run only this shard of the plan"),
    "shards": ("N", "how many at most, up to 256 (default: one per 4 cells, up to 20)"),
    "list-pythons": (None, "only print the versions that the lanes need"),
    "source": ("git+URL@COMMIT", "where to install this tool from (default: where it came from)"),
    "clear": (None, "delete all of it but the last green pins and what is in use"),
    "dry-run": (None, "only show what would be done"),
    "check-schedule": ("WORKFLOW", "only warn if this scheduled workflow has stopped"),
    "json": ("FILE", "write the report there"),
    "html": ("FILE", "write it as one web page"),
    "junit": ("FILE", "write it as JUnit XML"),
}
_REPEATING = ("with", "python", "upstream")
_CELL = "project subject with python as-of upstream lock"
_RUNNING = f"{_CELL} timeout jobs no-cache json html junit"
# Each command's help, what it takes besides options, its options and its epilog.
_COMMANDS = {
    "run": (
        "run the tests in each lane, and blame what turns red",
        "[LANE ...] ",
        f"{_RUNNING} versions pre no-blame blame-budget plan shard",
        _LANES + _EPILOG,
    ),
    "blame": (
        "find the releases that broke the tests",
        "[--good X] [--bad X] ",
        f"good bad {_RUNNING} blame-budget",
        _ENDS + _EPILOG,
    ),
    "bounds": (
        "find the range of each upstream that really works",
        "[--write] ",
        f"write {_RUNNING}",
        _EPILOG,
    ),
    "shell": ("open a lane's environment", "[LANE] ", f"{_CELL} versions pre", _SHELL),
    "api": ("compare two releases' APIs, or check code against one", "", "", ""),
    "init": ("set a project up: settings, nox sessions and workflows", "", "project source", ""),
    "plan": (
        "resolve once, and split the cells into shards for several machines",
        "[LANE ...] --json FILE ",
        f"{_CELL} versions pre timeout no-blame shards list-pythons json",
        "",
    ),
    "report": ("merge the shards' reports into one", "REPORT|DIR ... ", "json html junit", ""),
    "cache": ("show what the cache holds, or clear it", "", "clear", _CACHE),
    "notify": ("keep one GitHub issue per cause", "REPORT ", "dry-run check-schedule", ""),
}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="canary",
        description="Test a library against pinned, newest and old releases of its dependencies.",
    )
    parser.add_argument("--version", action="version", version=f"compat-canary {__version__}")
    commands = parser.add_subparsers(dest="verb", required=True, metavar="COMMAND")
    for verb, (summary, operands, options, epilog) in _COMMANDS.items():
        command = commands.add_parser(
            verb,
            help=summary,
            usage=f"canary {verb} {operands}[options]"
            + " [-- COMMAND ...]" * ("subject" in options),
            description=f"{summary[0].upper()}{summary[1:]}.",
            epilog=epilog,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            argument_default=argparse.SUPPRESS,
            allow_abbrev=False,
        )
        for name in options.split():
            value, text = _OPTIONS[name]
            if value is None:
                command.add_argument(f"--{name}", action="store_true", help=text)
            else:
                action = "append" if name in _REPEATING else "store"
                command.add_argument(f"--{name}", action=action, metavar=value, help=text)
    return parser


def parse(arguments: list[str]) -> tuple[str, Flags]:
    """The command's name, and its options by the names that they have as settings."""
    split = arguments.index("--") if "--" in arguments else len(arguments)
    # Lanes are what argparse leaves over, so they may stand before, between or after the options.
    parsed, words = _parser().parse_known_args(arguments[:split])
    flags = {name.replace("_", "-"): value for name, value in vars(parsed).items()}
    verb = flags.pop("verb")
    _, operands, options, _ = _COMMANDS[verb]
    for word in words:
        if word.startswith("-") or not re.search("LANE|REPORT", operands):
            raise UsageError(f"there is no option {word}. `canary {verb} --help` lists them.")
    if "subject" not in options:
        return verb, {**flags, "operands": [*words, *arguments[split + 1 :]]}
    if words or "..." not in operands:
        flags["lanes"] = words or ["fresh"]
    if split < len(arguments):
        flags["command"] = arguments[split + 1 :]
        if not flags["command"] or flags["command"][0].startswith("-"):
            raise UsageError(
                "`--` must be followed by a command. Options for pytest go in pytest-args."
            )
    return verb, flags
