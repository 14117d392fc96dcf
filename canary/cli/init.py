"""`canary init`: set a project up."""

import textwrap
from pathlib import Path

from canary._util.words import inert
from canary.cli.parser import Flags
from canary.scaffold.init import init


def main(flags: Flags) -> int:
    for message in init(Path(flags.get("project", ".")), flags.get("source")):
        first, *rest = map(inert, message.rstrip().split("\n"))
        print(first, *(textwrap.indent(line, "    ") for line in rest), sep="\n")
    return 0
