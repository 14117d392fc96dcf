"""The `canary api` command."""

import argparse
from pathlib import Path
from typing import Any

from canary.files import deliver, withdraw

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
    return parser


def _diff(flags: dict[str, Any]) -> int:
    import msgspec

    from canary import engine as engines
    from canary.api import fetching, guide, options, view
    from canary.api.diff import diff
    from canary.project.project import load

    operands = flags.pop("old"), flags.pop("new")
    outputs = {key: Path(flags.pop(key)) for key in ("json", "guide") if key in flags}
    if "json" in outputs:
        withdraw(outputs["json"])
    project = load(Path(flags.pop("project", ".")), flags)
    private = options.load(project).private
    with engines.started(project) as engine:
        old, new = engine.each(lambda text: fetching.of_operand(engine, text), operands)
        found = diff(old, new, private)
        view.show(view.diff_lines(found))
        if "json" in outputs:
            deliver(outputs["json"], msgspec.json.format(msgspec.json.encode(found)) + b"\n")
        if "guide" in outputs:
            deliver(outputs["guide"], guide.render(found, new).encode())
    return 0


def main(arguments: list[str]) -> int:
    parsed = vars(_parser().parse_args(arguments))
    flags = {name.replace("_", "-"): value for name, value in parsed.items()}
    flags.pop("verb")
    return _diff(flags)
