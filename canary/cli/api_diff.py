"""`canary api diff`: list what changed between two releases."""

from pathlib import Path

from canary._util import threads
from canary._util.errors import UsageError
from canary._util.files import deliver
from canary.api import fetching, guide, options, view
from canary.api.diff import compare_releases
from canary.cli.parser import Flags
from canary.cli.program import say
from canary.model.report import as_json
from canary.packages.catalog import open_catalog
from canary.project.project import load


def main(flags: Flags) -> int:
    operands, guide_file = flags.pop("operands", ()), flags.pop("guide", None)
    if len(operands) != 2:
        raise UsageError("api diff compares two releases: `canary api diff OLD NEW`")
    project = load(Path(flags.pop("project", ".")), flags)
    private = options.load(project).private
    with open_catalog(project) as catalog:
        old, new = threads.each(
            lambda text: fetching.of_operand(fetching.Fetcher(project, catalog), text), operands
        )
        found = compare_releases(old, new, private)
        say(view.diff_lines(found))
        if "json" in flags:
            deliver(Path(flags["json"]), as_json(found))
        if guide_file:
            deliver(Path(guide_file), guide.render(found, new).encode())
    return 0
