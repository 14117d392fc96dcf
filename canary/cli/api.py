"""The `canary api` command."""

import argparse
from pathlib import Path

from canary._util.errors import UsageError

_DIFF = """\
OLD and NEW are each NAME==VERSION, a folder, a wheel or a git ref of the project.
Exit status: 0 compared, whatever changed; 2 wrong call; 3 could not be compared.
"""
_CHECK = """\
PATH is a Python or Markdown file, or a folder (default: the project, but for its tests).
`# canary: ignore` silences a line. Rules and other settings go under [tool.canary.api].
Exit status: 0 nothing found, 1 findings, 2 wrong call or configuration, 3 inconclusive.
"""


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="canary api", description="Read APIs from their files, without importing them."
    )
    commands = parser.add_subparsers(dest="verb", required=True, metavar="COMMAND")

    def command(name: str, summary: str, epilog: str) -> argparse.ArgumentParser:
        verb = commands.add_parser(
            name,
            help=summary,
            description=f"{summary[0].upper()}{summary[1:]}.",
            epilog=epilog,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            argument_default=argparse.SUPPRESS,
            allow_abbrev=False,
        )
        option = verb.add_argument
        option("--project", metavar="DIR", help="the project's folder (default: this one)")
        option("--as-of", metavar="WHEN", help="see the index as it was at a date or time (UTC)")
        option("--python", action="append", metavar="VERSION|PATH", help="for what must be built")
        option("--json", metavar="FILE", help="write the report there")
        return verb

    option = command("diff", "list what changed between two releases", _DIFF).add_argument
    option("old", metavar="OLD")
    option("new", metavar="NEW")
    option("--guide", metavar="FILE", help="write a migration guide there, in Markdown")

    option = command("check", "hold code and examples against a release", _CHECK).add_argument
    option("paths", nargs="*", type=Path, metavar="PATH")
    option(
        "--against",
        action="append",
        metavar="NAME==VERSION",
        help="a release; repeats (default: the newest of each upstream)",
    )
    option("--subject", metavar="REQ|DIR", help="the library itself (default: the project)")
    option(
        "--upstream", action="append", metavar="NAME", help="(default: all direct ones); repeats"
    )
    option("--examples", action="store_true", help="leave out the subject's own source")
    option("--allow-empty", action="store_true", help="exit with 0 if nothing uses these APIs")
    return parser


def main(arguments: list[str]) -> int:
    parsed, more = _parser().parse_known_args(arguments)
    flags = {name.replace("_", "-"): value for name, value in vars(parsed).items()}
    verb = flags.pop("verb")
    # Paths may stand between the options too.
    for word in more:
        if word.startswith("-") or verb != "check":
            raise UsageError(f"there is no option {word}. `canary api {verb} --help` lists them.")
        flags.setdefault("paths", []).append(Path(word))
    from canary.cli import api_commands  # `--help` does without the parsers that this imports.

    return api_commands.diff(flags) if verb == "diff" else api_commands.check(flags)
