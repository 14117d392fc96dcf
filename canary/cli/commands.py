"""What each command does with its options. The result is the exit status.

Each imports what only it needs, so that none pays for the others' start.
"""

import contextlib
import os
import textwrap
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from canary._util.errors import UsageError
from canary._util.files import deliver, withdraw
from canary._util.words import counted, inert
from canary.cli.parser import Flags

if TYPE_CHECKING:
    from canary.model.report import Report
    from canary.project.project import Project
    from canary.views.progress import Progress


def _withdraw_outputs(flags: Flags) -> None:
    """A command's first step, as anything after it may fail."""
    from canary.project import outputs

    paths = outputs.configured(Path(flags.get("project", ".")))
    paths |= {
        kind: Path(os.path.expanduser(flags[kind])) for kind in outputs.KINDS if kind in flags
    }
    plan = Path(flags["plan"]).resolve() if "plan" in flags else None
    withdraw(*(path for path in paths.values() if path.resolve() != plan))


def _project(flags: Flags) -> "Project":
    from canary.project.project import load

    project = load(Path(flags.pop("project", ".")), flags)
    lanes = project.configuration.settings().lanes or ("latest",)
    if "latest" not in lanes and any("@" in text for text in flags.get("upstream", ())):
        raise UsageError("--upstream with a URL is for the latest lane: `canary run latest ...`")
    if "versions" in flags and "matrix" not in lanes:
        raise UsageError("--versions chooses the releases of the matrix: `canary run matrix ...`")
    return project


@contextlib.contextmanager
def _watching() -> Iterator[tuple["Progress", Callable[["Report"], None]]]:
    """Live progress, and a way to show the cells while it goes on."""
    from canary.views import terminal
    from canary.views.progress import Progress

    def show(report: "Report") -> None:
        with progress.paused():
            terminal.show_cells(report)

    with Progress() as progress:
        yield progress, show


def _conclude(
    report: "Report", html: Path | None, junit: Path | None, folder: Path | None = None
) -> int:
    from canary.views import terminal

    terminal.show_ending(report)
    if html:
        from canary.views.html import render as as_html

        deliver(html, as_html(report).encode())
    if junit:
        from canary.views.junit import render as as_junit

        deliver(junit, as_junit(report))
    # A shard leaves the summary to the job that merges the reports.
    if os.environ.get("GITHUB_ACTIONS") and not report.shard:
        from canary.views.github import publish

        publish(report, folder)
    return report.status.exit_code


def _concluded(project: "Project", report: "Report") -> int:
    settings = project.configuration.settings()
    html, junit = (
        project.folder / name if name else None for name in (settings.html, settings.junit)
    )
    return _conclude(report, html, junit, project.folder)


def _run(flags: Flags) -> int:
    _withdraw_outputs(flags)
    from canary.cli.running import run
    from canary.evaluate.survey import Selection, columns

    if "plan" in flags or "shard" in flags:
        return _run_shard(flags)
    project = _project(flags)
    with _watching() as (progress, show):
        report = run(project, progress, show, Selection(columns(project)))
    return _concluded(project, report)


def _run_shard(flags: Flags) -> int:
    from canary.cli.running import run
    from canary.evaluate.shards import plan, shard

    if "plan" not in flags or "shard" not in flags:
        raise UsageError("--plan FILE and --shard N go together")
    planned, work = plan.read(Path(flags.pop("plan")))
    number = flags.pop("shard")
    project = _project({**work.flags, **flags})
    with _watching() as (progress, show):
        report = run(project, progress, show, shard.select(project, planned, work, number))
    return _concluded(project, report)


def _blame(flags: Flags) -> int:
    _withdraw_outputs(flags)
    from canary.blame import ends
    from canary.cli.running import run

    good, bad = flags.pop("good", None), flags.pop("bad", None)
    project = _project({**flags, "no-blame": False})
    with _watching() as (progress, show):
        report = run(project, progress, show, ends.select(project, good, bad))
    return _concluded(project, report)


def _bounds(flags: Flags) -> int:
    _withdraw_outputs(flags)
    from canary.bounds.ranges import bounds

    write = flags.pop("write", False)
    project = _project(flags)
    with _watching() as (progress, show):
        report = bounds(project, progress, show, write=write)
    return _concluded(project, report)


def _shell(flags: Flags) -> int:
    from canary.cli.shell import shell

    command = flags.get("command", [])
    if command[:1] == ["pytest"] or command[1:3] == ["-m", "pytest"]:
        del flags["command"]  # It needs the tests' requirements, which a command does not get.
    return shell(_project(flags), command)


def _plan(flags: Flags) -> int:
    if "json" in flags or "list-pythons" not in flags:
        _withdraw_outputs(flags)
    from canary.evaluate.shards import plan
    from canary.model.report import MOST_SHARDS

    most, is_listing = flags.pop("shards", None), flags.pop("list-pythons", False)
    if most is not None and not (most.isdecimal() and 1 <= int(most) <= MOST_SHARDS):
        raise UsageError(f"--shards: expected a number from 1 to {MOST_SHARDS}")
    project = _project(flags)
    if is_listing:
        print(*plan.pythons(project), sep="\n")
        return 0
    with _watching() as (progress, show):
        report, work = plan.plan(project, progress, int(most) if most else None)
        show(report)
    for number, cells in enumerate(work.shards, start=1):
        lanes = ", ".join(dict.fromkeys(cell.lane for cell in cells))
        print(f"shard {number}: {counted(len(cells), 'cell')} ({lanes})")
    # With shards to run, the verdict is theirs to give.
    return 0 if work.shards else report.status.exit_code


def _report(flags: Flags) -> int:
    from canary.evaluate.shards.merge import merge
    from canary.views import terminal

    outputs = {key: Path(flags[key]) for key in ("json", "html", "junit") if key in flags}
    inputs = [Path(name) for name in flags.get("operands", ())]
    read = set(map(Path.resolve, inputs))
    withdraw(*(output for output in outputs.values() if output.resolve() not in read))
    if not inputs:
        raise UsageError("report needs the reports to merge, or a folder that holds them")
    report = merge(inputs, skip=outputs.get("json"))
    if "json" in outputs:
        deliver(outputs["json"], report.to_json())
    terminal.show_cells(report)
    return _conclude(report, outputs.get("html"), outputs.get("junit"))


def _notify(flags: Flags) -> int:
    if "check-schedule" in flags:
        from canary.github.schedule import check

        return check(flags["check-schedule"])
    from canary.github.issues.notify import notify

    if len(flags.get("operands", ())) != 1:
        raise UsageError("notify takes one report. `canary report` merges several.")
    return notify(Path(flags["operands"][0]), dry_run=flags.get("dry-run", False))


def _init(flags: Flags) -> int:
    from canary.scaffold.init import init

    for message in init(Path(flags.get("project", ".")), flags.get("source")):
        first, *rest = map(inert, message.rstrip().split("\n"))
        print(first, *(textwrap.indent(line, "    ") for line in rest), sep="\n")
    return 0


def _cache(flags: Flags) -> int:
    from canary._util import cache

    folder, limit = cache.location(), cache.limit()
    if flags.get("clear"):
        print(f"cleared {cache.in_words(cache.shrink(folder, 0))}")
    found = list(cache.entries(folder))
    sizes = {kind: sum(e.size for e in found if e.kind == kind) for kind in cache.KINDS}
    print(folder)
    for kind, size in {**sizes, "total": sum(sizes.values()), "limit": limit}.items():
        print(f"{kind:<13}{cache.in_words(size):>9}")
    return 0


COMMANDS: dict[str, Callable[[Flags], int]] = {
    "run": _run,
    "blame": _blame,
    "bounds": _bounds,
    "shell": _shell,
    "init": _init,
    "plan": _plan,
    "report": _report,
    "notify": _notify,
    "cache": _cache,
}
