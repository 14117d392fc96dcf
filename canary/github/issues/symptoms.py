"""Everything in a report that somebody may have to hear about."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from canary.github.issues.record import Topic
from canary.model import attribution, installs
from canary.model.findings import Code, Light
from canary.model.outcome import SESSION, Failure
from canary.model.report import Cause, CellReport, Report, Sighting, Verdict
from canary.model.sameness import error_type
from canary.views import cells

# The lane of the finding that a run left no report.
NO_REPORT = "report"


@dataclass(frozen=True)
class Symptom:
    topic: Topic
    # What makes it the same symptom on another night.
    kind: str
    failure: Failure
    cell: CellReport | None = None
    # An outage or a flaky test looks like this, and mends itself.
    may_pass: bool = False


def of_failures(seen: Iterable[Sighting]) -> Iterator[Symptom]:
    for cell, failure in seen:
        yield Symptom(Topic.FAILURES, error_type(failure.error), failure, cell)


def published(report: Report) -> str | None:
    """Name the release that users get."""
    ran = (cell for cell in report.cells if cell.lane == "published" and cell.packages)
    return next((cell.subject for cell in ran), None)


def _of_cell(cell: CellReport) -> Symptom:
    failure = Failure(SESSION, f"{cells.name(cell)}: {'; '.join(cell.problems) or cell.verdict}")
    if cell.status is Light.RED:
        topic = Topic.UNINSTALLABLE if cell.verdict is Verdict.UNINSTALLABLE else Topic.FAILURES
        return Symptom(topic, cell.verdict, failure, cell)
    may_pass = cell.verdict is Verdict.INFRASTRUCTURE or cells.falls_short(cell)
    return Symptom(Topic.INCONCLUSIVE, f"{cell.lane} {cell.verdict}", failure, cell, may_pass)


def of_cause(report: Report, cause: Cause) -> Iterator[Symptom]:
    yield from of_failures(attribution.explained(report, cause))
    yield from map(_of_cell, installs.stopped_by(report, cause))


def unblamed(report: Report) -> Iterator[Symptom]:
    unsteady = set(report.unsteady)
    for symptom in of_failures(attribution.unexplained(report)):
        yield replace(symptom, may_pass=symptom.failure.test in unsteady)
    if not report.cells and not report.problems:
        yield Symptom(Topic.INCONCLUSIVE, "nothing", Failure(SESSION, "the report has no cells"))
    for cell in report.cells:
        if not (cell.status is Light.GREEN or cell.failures or installs.is_explained(report, cell)):
            yield _of_cell(cell)
    for finding in (finding for finding in report.findings if finding.is_problem):
        if finding.code is Code.UNPUBLISHED:
            failure = Failure(SESSION, finding.message)
            yield Symptom(Topic.UNPUBLISHED, published(report) or "", failure)
        elif finding.code is Code.BROKEN_EXAMPLE:
            file = (finding.where or "").rpartition(":")[0]
            yield Symptom(Topic.EXAMPLES, file, Failure(SESSION, finding.message))
        else:
            failure = Failure(SESSION, f"{finding.lane}: {finding.message}")
            may_pass = finding.code is not Code.NO_REPORT and finding.status is not Light.RED
            yield Symptom(Topic.INCONCLUSIVE, finding.lane or "", failure, None, may_pass)
