"""Parse a command line, from a table of a program's commands and options."""

import argparse
import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from canary import __version__
from canary._util.errors import UsageError

# By the names that they have as settings. What is no option is under "operands" or "command".
Flags = dict[str, Any]

EXIT_STATUS = "Exit status: 0 green, 1 red, 2 wrong call or configuration, 3 inconclusive.\n"
_REPEATING = ("with", "python", "upstream", "against", "waive", "repository")
_VERBOSE = "print each process, request and decision"


class Command(NamedTuple):
    """Describe a command. One whose name has two words belongs to the group of its first."""

    summary: str
    options: str = ""
    # For the usage line. Without them, the command takes nothing but options.
    operands: str = ""
    epilog: str = ""
    # It runs cells: it takes `-- COMMAND`, and writes the result files that the settings name.
    has_cells: bool = False


class Program(NamedTuple):
    """Describe a program. Each command is a module of `package` with `main(flags) -> int`."""

    name: str
    summary: str
    package: str
    commands: Mapping[str, Command]
    # Each option's value, or None for a switch, and its help. A name may have aliases after "/".
    options: Mapping[str, tuple[str | None, str]]
    # The name of a file that is never a result, whatever the command line says.
    reserved: str | None = None


def _parser(program: Program) -> argparse.ArgumentParser:
    manner: dict[str, Any] = {
        "formatter_class": argparse.RawDescriptionHelpFormatter,
        "argument_default": argparse.SUPPRESS,
        "allow_abbrev": False,
    }
    top = argparse.ArgumentParser(prog=program.name, description=program.summary, **manner)
    top.add_argument("--version", action="version", version=f"compat-canary {__version__}")
    top.add_argument("-v", "--verbose", action="store_true", help=_VERBOSE)
    groups = {"": top.add_subparsers(required=True, metavar="COMMAND")}
    for verb, command in program.commands.items():
        group, _, name = verb.rpartition(" ")
        description = f"{command.summary[0].upper()}{command.summary[1:]}."
        parser = groups[group].add_parser(
            name, help=command.summary, description=description, epilog=command.epilog, **manner
        )
        parser.add_argument("-v", "--verbose", action="store_true", help=_VERBOSE)
        if not command.options:
            groups[verb] = parser.add_subparsers(required=True, metavar="COMMAND")
            continue
        words = (command.operands, "[options]", "[-- COMMAND ...]" * command.has_cells)
        parser.usage = " ".join(filter(None, (program.name, verb, *words)))
        parser.set_defaults(verb=verb)
        for option in command.options.split():
            value, text = program.options[option]
            names = [f"--{alias}" for alias in option.split("/")]
            if value is None:
                parser.add_argument(*names, action="store_true", help=text)
            else:
                action = "append" if option in _REPEATING else "store"
                kind = os.path.expanduser if value == "FILE" else str
                parser.add_argument(*names, action=action, type=kind, metavar=value, help=text)
    return top


def parse(program: Program, arguments: list[str]) -> tuple[str, Flags]:
    """Return the command's name and its flags."""
    split = arguments.index("--") if "--" in arguments else len(arguments)
    # Operands are what argparse leaves over, so they may stand anywhere among the options.
    parsed, words = _parser(program).parse_known_args(arguments[:split])
    flags = {name.replace("_", "-"): value for name, value in vars(parsed).items()}
    command, rest = program.commands[verb := flags.pop("verb")], arguments[split + 1 :]
    operands = words if command.has_cells else words + rest
    if wrong := [w for w in words if w.startswith("-")] or ([] if command.operands else operands):
        hint = f"`{program.name} {verb} --help` lists them."
        raise UsageError(f"there is no option {wrong[0]}. {hint}")
    if command.has_cells and split < len(arguments):
        if not rest or rest[0].startswith("-"):
            raise UsageError(
                "`--` must be followed by a command. Options for pytest go in pytest-args."
            )
        flags["command"] = rest
    return verb, {**flags, "operands": operands} if operands else flags
