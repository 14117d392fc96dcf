"""`canary run` and `canary blame`: survey the lanes, save the report, then explain what is red."""

import contextlib
from collections.abc import Callable, Iterator

from canary import engine as engines
from canary.engine import Engine
from canary.files import deliver, write_atomically
from canary.lanes.survey import Column, Planner, Survey, plan_lane
from canary.project.project import Project
from canary.report import Report
from canary.views.progress import Progress


def columns(project: Project) -> list[Column]:
    asked = project.configuration.settings().lanes
    has_lock = project.lock(project.configuration.settings("pinned")) is not None
    found = []
    for lane in asked or (*(["pinned"] if has_lock else []), "fresh", "latest"):
        settings = project.configuration.settings(lane)
        project.subject(settings)
        optional = lane == "pinned" and not asked and "lock" not in project.flags
        found += [Column(lane, python, optional) for python in settings.python or [None]]
    return found


@contextlib.contextmanager
def reporting(project: Project) -> Iterator[tuple[Engine, Callable[[Report], Report]]]:
    """An engine, and the function that saves its report."""
    json = project.configuration.settings().json

    def save(report: Report) -> Report:
        with contextlib.suppress(OSError):
            write_atomically(engine.records / "report.json", report.to_json())
        if json:
            deliver(project.folder / json, report.to_json())
        return report

    with engines.started(project) as engine:
        yield engine, save


def run(
    project: Project,
    progress: Progress,
    show: Callable[[Report], None],
    planner: Planner = plan_lane,
    only: list[Column] | None = None,
    amend: Callable[[Report], Report] = lambda report: report,
) -> Report:
    """`show` gets the report before any search starts. The result has the causes too."""
    chosen = only or columns(project)
    with reporting(project) as (engine, save):
        report, examinations = Survey(engine, progress, planner).of(chosen)
        report = save(amend(report))
        show(report)
        red = [e for e in examinations if e.regressions and not e.choice.setup.settings.no_blame]
        if not red:
            return report
        from canary.blame.blaming import blame  # A green run does without.

        return save(blame(engine, report, red, progress.say))
