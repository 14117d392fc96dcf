"""What `canary api diff` and `canary api check` do with their options."""

from pathlib import Path

from canary._util import threads
from canary._util.files import deliver, withdraw
from canary.api import fetching, guide, options, view
from canary.api.check import check_project
from canary.api.diff import compare_releases
from canary.api.fetching import Fetcher
from canary.cli.parser import Flags
from canary.model.report import as_json
from canary.packages.catalog import open_catalog
from canary.project.project import Project, load


def _project(flags: Flags) -> Project:
    return load(Path(flags.pop("project", ".")), flags)


def _save(report: object, flags: Flags) -> None:
    if "json" in flags:
        deliver(Path(flags["json"]), as_json(report))


def diff(flags: Flags) -> int:
    withdraw(*(Path(flags[key]) for key in ("json", "guide") if key in flags))
    operands, guide_file = (flags.pop("old"), flags.pop("new")), flags.pop("guide", None)
    project = _project(flags)
    private = options.load(project).private
    with open_catalog(project) as catalog:
        old, new = threads.each(
            lambda text: fetching.of_operand(Fetcher(project, catalog), text), operands
        )
        found = compare_releases(old, new, private)
        view.show(view.diff_lines(found))
        _save(found, flags)
        if guide_file:
            deliver(Path(guide_file), guide.render(found, new).encode())
    return 0


def check(flags: Flags) -> int:
    if "json" in flags:
        withdraw(Path(flags["json"]))
    paths, against = flags.pop("paths", ()), flags.pop("against", ())
    examples, may_be_empty = flags.pop("examples", False), flags.pop("allow-empty", False)
    with open_catalog(project := _project(flags)) as catalog:
        audit = check_project(Fetcher(project, catalog), paths, against, examples=examples)
    _save(audit, flags)
    if may_be_empty and not (audit.uses or audit.findings or audit.problems):
        view.show([view.nothing_to_check(audit)])
        return 0
    view.show(view.audit_lines(audit))
    return audit.status.exit_code
