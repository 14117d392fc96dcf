"""Everything in a report that somebody may have to hear about."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from canary import attribution
from canary.notify.record import Topic
from canary.outcome import SESSION, Failure
from canary.report import CellReport, Light, Report, Sighting, Verdict
from canary.views import cells

# The lanes of remarks that are not about a lane.
NO_REPORT = "report"
SHARDS = "shards"
RELEASE = "release"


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
        yield Symptom(Topic.FAILURES, attribution.error_type(failure.error), failure, cell)


def published(report: Report) -> str | None:
    """The release that users get."""
    ran = (cell for cell in report.cells if cell.lane == "published" and cell.packages)
    return next((cell.subject for cell in ran), None)


def _of_cell(cell: CellReport) -> Symptom:
    failure = Failure(SESSION, f"{cells.name(cell)}: {'; '.join(cell.problems) or cell.verdict}")
    if cell.status is Light.RED:
        topic = Topic.UNINSTALLABLE if cell.verdict is Verdict.UNINSTALLABLE else Topic.FAILURES
        return Symptom(topic, cell.verdict, failure, cell)
    may_pass = cell.verdict is Verdict.INFRASTRUCTURE or cells.falls_short(cell)
    return Symptom(Topic.INCONCLUSIVE, f"{cell.lane} {cell.verdict}", failure, cell, may_pass)


def unblamed(report: Report) -> Iterator[Symptom]:
    unsteady = set(report.unsteady)
    for symptom in of_failures(attribution.unexplained(report)):
        yield replace(symptom, may_pass=symptom.failure.test in unsteady)
    if not report.cells and not report.problems:
        yield Symptom(Topic.INCONCLUSIVE, "nothing", Failure(SESSION, "the report has no cells"))
    for cell in report.cells:
        if cell.status is not Light.GREEN and not cell.failures:
            yield _of_cell(cell)
    for remark in report.problems:
        if remark.lane == RELEASE:
            failure = Failure(SESSION, remark.message)
            yield Symptom(Topic.UNPUBLISHED, published(report) or "", failure)
        else:
            failure = Failure(SESSION, f"{remark.lane}: {remark.message}")
            yield Symptom(Topic.INCONCLUSIVE, remark.lane, failure, None, remark.lane != NO_REPORT)
