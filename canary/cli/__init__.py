"""The `canary` program: its commands and options. Each command has a module of its name here."""

from functools import partial

from canary.cli.parser import EXIT_STATUS, Command, Program
from canary.cli.program import start
from canary.config.lanes import LANES

_LANES = "lanes (default: pinned if there is a lock, fresh, latest):\n{}\n".format(
    "".join(f"  {name:<11}{summary}\n" for name, summary in LANES.items())
)
_ENDS = "X is a date or a time, a lock file, or NAME==VERSION.\n"
_EPILOG = f"""\
`-- COMMAND ...` runs a command in place of pytest.
Lasting settings go under [tool.canary] in pyproject.toml, by the same names.
{EXIT_STATUS}"""
_SHELL = """\
LANE is fresh unless you name another. --with NAME==VERSION overrides its choice.
The environment is keyless, and what you change in it is discarded.
"""
_CACHE = """\
CANARY_CACHE_DIR moves it. After a run, what was used longest ago is cleared
until it is within CANARY_CACHE_LIMIT (default: 10GB).
"""
_DIFF = """\
OLD and NEW are each NAME==VERSION, a folder, a wheel or a git ref of the project.
Exit status: 0 compared, whatever changed; 2 wrong call; 3 could not be compared.
"""
_CHECK = """\
PATH is a Python or Markdown file, or a folder (default: the project, but for its tests).
`# canary: ignore` silences a line. Rules and other settings go under [tool.canary.api].
Exit status: 0 nothing found, 1 findings, 2 wrong call or configuration, 3 inconclusive.
"""

_OPTIONS: dict[str, tuple[str | None, str]] = {
    "good": ("X", "what works (default: the control)"),
    "bad": ("X", "what fails (default: today)"),
    "write": (None, "put the suggested bounds into pyproject.toml"),
    "project": ("DIR", "the project's folder (default: this one)"),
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
    "commits": (None, "go on from each release to the upstream's first bad commit"),
    "repository": ("NAME=URL_OR_PATH", "for --commits (default: from NAME's metadata); repeats"),
    "plan": ("FILE", "from `canary plan`"),
    "shard": ("N", "run only this shard of the plan"),
    "pack": ("FILE", "put the logs, last green pins and stored results into this tar file"),
    "unpack": ("DIR", "take in the pins and results of the packs there"),
    "audit": ("FILE", "add the findings of `canary api check --examples --json FILE`"),
    "shards": ("N", "how many at most, up to 256 (default: one per 4 cells, up to 20)"),
    "list-pythons": (None, "only print the versions that the lanes need"),
    "source": ("git+URL@COMMIT", "where to install this tool from (default: where it came from)"),
    "clear": (None, "delete all of it but the last green pins and what is in use"),
    "dry-run": (None, "only show what would be done"),
    "check-schedule": ("WORKFLOW", "only warn if this scheduled workflow has stopped"),
    "against": ("NAME==VERSION", "a release; repeats (default: the newest of each upstream)"),
    "examples": (None, "leave out the subject's own source"),
    "allow-empty": (None, "exit with 0 if nothing uses these APIs"),
    "guide": ("FILE", "write a migration guide there, in Markdown"),
    "json": ("FILE", "write the report there"),
    "html": ("FILE", "write it as one web page"),
    "junit": ("FILE", "write it as JUnit XML"),
}
_CELL = "project subject with python as-of upstream lock"
_RUNNING = f"{_CELL} timeout jobs no-cache json html junit"
_API = "project as-of python json"
_on_cells = partial(Command, has_cells=True)
_COMMANDS = {
    "run": _on_cells(
        "run the tests in each lane, and blame what turns red",
        f"{_RUNNING} versions pre no-blame blame-budget commits repository plan shard pack",
        "[LANE ...]",
        _LANES + _EPILOG,
    ),
    "blame": _on_cells(
        "find the releases that broke the tests",
        f"good bad {_RUNNING} blame-budget commits repository",
        epilog=_ENDS + _EPILOG,
    ),
    "bounds": _on_cells(
        "find the range of each upstream that really works", f"write {_RUNNING}", epilog=_EPILOG
    ),
    "shell": _on_cells("open a lane's environment", f"{_CELL} versions pre", "[LANE]", _SHELL),
    "api": Command("compare two releases' APIs, or check code against one"),
    "api diff": Command("list what changed between releases", f"{_API} guide", "OLD NEW", _DIFF),
    "api check": Command(
        "hold code and examples against a release",
        f"{_API} against subject upstream examples allow-empty",
        "[PATH ...]",
        _CHECK,
    ),
    "init": Command("set a project up: settings, nox sessions and workflows", "project source"),
    "plan": _on_cells(
        "resolve once, and split the cells into shards for several machines",
        f"{_CELL} versions pre timeout no-blame shards list-pythons json",
        "[LANE ...] --json FILE",
    ),
    "report": Command(
        "merge the shards' reports into one", "audit json html junit", "REPORT|DIR ..."
    ),
    "cache": Command("show what the cache holds, or clear it", "clear unpack", epilog=_CACHE),
    "notify": Command("keep one GitHub issue per cause", "dry-run check-schedule", "REPORT"),
}
_SUMMARY = "Test a library against pinned, newest and old releases of its dependencies."

CANARY = Program("canary", _SUMMARY, __name__, _COMMANDS, _OPTIONS)
main = partial(start, CANARY)
