"""Send a report's views to the terminal, to files and to GitHub Actions."""

from collections.abc import Iterable
from pathlib import Path

from rich.console import Console
from rich.text import Text

from canary._util.files import deliver
from canary.cli.parser import Flags
from canary.github import actions
from canary.model.report import Report
from canary.views import terminal


def _print(lines: Iterable[Text]) -> None:
    console = Console(soft_wrap=True, highlight=False)
    for line in lines:
        console.print(line)


def show_cells(report: Report) -> None:
    """Print what is known before any search."""
    _print(terminal.overview(report))


def conclude(report: Report, files: Flags, project: Path | None = None) -> int:
    """Print the verdict, write the "html" and "junit" of `files`, and return the exit status."""
    _print(terminal.ending(report))
    if files.get("html"):
        from canary.views import html

        deliver(Path(project or "", files["html"]), html.render(report).encode())
    if files.get("junit"):
        from canary.views import junit

        deliver(Path(project or "", files["junit"]), junit.render(report))
    # A shard leaves the summary to the job that merges the reports.
    if actions.is_running() and not report.shard:
        actions.publish(report, project)
    return report.status.exit_code
