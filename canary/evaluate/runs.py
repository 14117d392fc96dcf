"""What the commands that run cells begin and end with."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from canary._util.files import deliver, write_atomically
from canary.cell.store import Store
from canary.cell.trials import Trials, open_trials
from canary.model.report import Report
from canary.packages.catalog import open_catalog
from canary.project.project import Project


@contextlib.contextmanager
def opened(project: Project) -> Iterator[Trials]:
    store, jobs = Store(str(project.folder)), project.configuration.settings().jobs
    with open_catalog(project) as catalog, open_trials(catalog, store, jobs) as trials:
        yield trials


def save(project: Project, report: Report) -> Report:
    """Write the report beside the run's logs, and where the user wants it."""
    with contextlib.suppress(OSError):
        write_atomically(Path(report.folder, "report.json"), report.to_json())
    if json := project.configuration.settings().json:
        deliver(project.folder / json, report.to_json())
    return report
