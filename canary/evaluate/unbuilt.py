"""A result for a subject that does not build, so that its cause can be searched for."""

import datetime as dt
import sys
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from canary._util.errors import Conflict, Obstacle, Uninstallable
from canary.evaluate.result import CellResult
from canary.lanes.lane import Choice, Lane
from canary.model.cell import Cell, Setup, Snapshot
from canary.model.evidence import Trial
from canary.model.outcome import Outcome
from canary.model.pins import Request, Resolution, name_of
from canary.model.report import Verdict
from canary.model.subject import Subject
from canary.model.verdict import Judgement
from canary.packages.catalog import Catalog
from canary.project.project import Project
from canary.project.text import read_pyproject, table_at


def _outline(source: Path | str, error: Uninstallable) -> Subject:
    """Describe a subject without its wheel, and so without a digest."""
    if isinstance(source, Path):
        name = table_at(read_pyproject(source), "project").get("name", source.name)
        return Subject(canonicalize_name(str(name)), "", source, "", "", ())
    url = Requirement(source).url
    locator = f" @ {url}" if url else error.version and f"=={error.version}"
    return Subject(name_of(source), error.version, None, locator, "", ())


def result(
    project: Project,
    catalog: Catalog,
    lane: Lane,
    python_request: str | None,
    dates: tuple[dt.datetime | None, dt.datetime | None],
) -> CellResult | None:
    """Return None if it was not the subject's build that failed."""
    settings, (good, bad) = project.configuration.settings(lane.name), dates
    source = project.subject(settings)
    try:
        catalog.subject(source, python_request, settings)
    except Uninstallable as error:
        if isinstance(error, Conflict):
            return None
        subject, outcome = _outline(source, error), Outcome.of(error)
    except Obstacle:
        return None
    else:
        return None
    python = catalog.python(python_request or sys.executable)
    setup = Setup(subject, python, Snapshot(project.folder, (), ""), settings, (), ())
    request = Request(as_of=bad or settings.as_of)
    end = (f"{good:%Y-%m-%d}", Request(as_of=good)) if good else None
    choice = Choice(lane, setup, request, as_users=True, good=end)
    trial = Trial(request, Cell(setup, Resolution()), outcome)
    return CellResult(choice, trial, None, Judgement(Verdict.UNINSTALLABLE, outcome))
