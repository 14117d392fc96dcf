"""Remove the last result files, so that a call that fails leaves no earlier green behind."""

import argparse
import os
from itertools import takewhile
from pathlib import Path

from canary._util.files import withdraw
from canary.cli.parser import Program
from canary.project import outputs


def withdraw_results(program: Program, arguments: list[str]) -> None:
    """Remove the files that a command line would write, however wrong the rest of it is."""
    lenient = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    for name in (*outputs.KINDS, "guide", "project", "plan"):
        lenient.add_argument(f"--{name}", nargs="?", type=os.path.expanduser)
    own = list(takewhile("--".__ne__, arguments))
    found, others = lenient.parse_known_args(own)
    words = [word for word in others if not word.startswith("-")]
    command = program.commands.get(" ".join(words[:2])) or program.commands.get("".join(words[:1]))
    options = command.options.split() if command and command.options else program.options
    kinds = [kind for kind in (*outputs.KINDS, "guide") if kind in options]
    paths = {kind: Path(name) for kind in kinds if (name := getattr(found, kind))}
    if command and command.has_cells and kinds and (paths or "--list-pythons" not in others):
        paths = outputs.configured(Path(found.project or ".")) | paths
    # A file that is named once more, as a plan or a report to merge, is still to be read.
    named = (found.plan, *words[1:], *arguments[len(own) :])
    inputs = {os.path.realpath(name) for name in named if name and "\0" not in name}
    outdated = (path for path in paths.values() if os.path.realpath(path) not in inputs)
    withdraw(*(path for path in outdated if path.name != program.reserved))
