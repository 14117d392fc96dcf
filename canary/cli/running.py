"""What the commands that run cells share: load the project, survey the lanes, explain red."""

from pathlib import Path

from canary._util.errors import UsageError
from canary.cell.trials import Trials
from canary.cli.output import conclude, show_cells
from canary.cli.parser import Flags
from canary.evaluate.progress import Progress
from canary.evaluate.result import CellResult
from canary.evaluate.runs import opened, save
from canary.evaluate.survey import Selection, Survey
from canary.model.report import Report
from canary.project.project import Project, load


def load_project(flags: Flags) -> Project:
    """Read the project that the flags name. The other flags are settings, the operands lanes."""
    if "operands" in flags:
        flags["lanes"] = flags.pop("operands")
    project = load(Path(flags.pop("project", ".")), flags)
    lanes = project.configuration.settings().lanes or ("latest",)
    if "latest" not in lanes and any("@" in text for text in flags.get("upstream", ())):
        raise UsageError("--upstream with a URL is for the latest lane: `canary run latest ...`")
    if "versions" in flags and "matrix" not in lanes:
        raise UsageError("--versions chooses the releases of the matrix: `canary run matrix ...`")
    if "repository" in flags and not project.configuration.settings().commits:
        raise UsageError("--repository is for the search for a commit: add --commits")
    return project


def show(progress: Progress, report: Report) -> None:
    """Print the cells while the progress goes on."""
    with progress.paused():
        show_cells(report)


def finish(project: Project, report: Report) -> int:
    """End a run with the views that the settings ask for, and return its exit status."""
    return conclude(report, vars(project.configuration.settings()), project.folder)


def explain(
    project: Project, progress: Progress, trials: Trials, report: Report, results: list[CellResult]
) -> Report:
    """Add the causes of what is red."""
    if not (red := [r for r in results if r.is_red and not r.choice.setup.settings.no_blame]):
        return report
    from canary.blame.causes import blame  # A green run does without.

    return blame(project, trials, report, red, progress.say)


def run_cells(project: Project, selection: Selection) -> int:
    """Run the selected cells, show them, then search for the causes of what is red."""
    with Progress() as progress, opened(project) as trials:
        report, results = Survey(project, trials, progress, selection.planner).of(selection.columns)
        report = save(project, selection.amend(report))
        show(progress, report)
        if (blamed := explain(project, progress, trials, report, results)) is not report:
            report = save(project, blamed)
    return finish(project, report)
