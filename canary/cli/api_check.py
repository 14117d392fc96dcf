"""`canary api check`: hold code and examples against a release."""

from pathlib import Path

from canary._util.files import deliver
from canary.api import view
from canary.api.check import check_project
from canary.api.fetching import Fetcher
from canary.cli.parser import Flags
from canary.cli.program import say
from canary.model.report import as_json
from canary.packages.catalog import open_catalog
from canary.project.project import load


def main(flags: Flags) -> int:
    paths, against = list(map(Path, flags.pop("operands", ()))), flags.pop("against", ())
    examples, may_be_empty = flags.pop("examples", False), flags.pop("allow-empty", False)
    with open_catalog(project := load(Path(flags.pop("project", ".")), flags)) as catalog:
        audit = check_project(Fetcher(project, catalog), paths, against, examples=examples)
    if "json" in flags:
        deliver(Path(flags["json"]), as_json(audit))
    if may_be_empty and not (audit.uses or audit.findings or audit.problems):
        say([view.nothing_to_check(audit)])
        return 0
    say(view.audit_lines(audit))
    return audit.status.exit_code
