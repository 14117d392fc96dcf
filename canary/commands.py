"""What each command does with its options. The result is the exit status."""

from pathlib import Path
from typing import Any

from canary.errors import UsageError
from canary.files import withdraw
from canary.project.project import Project, load
from canary.report import Report
from canary.run import run
from canary.views import terminal
from canary.views.progress import Progress


def _project(flags: dict[str, Any]) -> Project:
    if "json" in flags:
        withdraw(Path(flags["json"]))
    project = load(Path(flags.pop("project", ".")), flags)
    lanes = project.configuration.settings().lanes or ("latest",)
    if "latest" not in lanes and any("@" in text for text in flags.get("upstream", ())):
        raise UsageError("--upstream with a URL is for the latest lane: `canary run latest ...`")
    if "versions" in flags and "matrix" not in lanes:
        raise UsageError("--versions chooses the releases of the matrix: `canary run matrix ...`")
    return project


def _shell(flags: dict[str, Any]) -> int:
    from canary.shell import shell

    command = flags.get("command", [])
    if command[:1] == ["pytest"]:
        del flags["command"]  # It needs the tests' requirements, which a command does not get.
    return shell(_project(flags), command)


def perform(verb: str, flags: dict[str, Any]) -> int:
    if verb == "shell":
        return _shell(flags)
    good, bad, write = flags.pop("good", None), flags.pop("bad", None), flags.pop("write", False)
    project = _project({**flags, "no-blame": False} if verb == "blame" else flags)
    with Progress() as progress:

        def show(report: Report) -> None:
            with progress.paused():
                terminal.show_cells(report)

        if verb == "bounds":
            from canary.bounds.command import bounds

            report = bounds(project, progress, show, write=write)
        elif verb == "blame":
            from canary.blame import ends

            report = run(
                project, progress, show, lambda e, _, setup: ends.plan(e, setup, good, bad)
            )
        else:
            report = run(project, progress, show)
    terminal.show_ending(report)
    return report.status.exit_code
