"""Survey the lanes, save the report, then explain what is red."""

from collections.abc import Callable

from canary.evaluate.runs import opened, save
from canary.evaluate.survey import Selection, Survey
from canary.model.report import Report
from canary.project.project import Project
from canary.views.progress import Progress


def run(
    project: Project, progress: Progress, show: Callable[[Report], None], selection: Selection
) -> Report:
    """`show` gets the report before any search starts. The result has the causes too."""
    with opened(project) as trials:
        report, results = Survey(project, trials, progress, selection.planner).of(selection.columns)
        report = save(project, selection.amend(report))
        show(report)
        red = [r for r in results if r.regressions and not r.choice.setup.settings.no_blame]
        if not red:
            return report
        from canary.blame.causes import blame  # A green run does without.

        return save(project, blame(project, trials, report, red, progress.say))
