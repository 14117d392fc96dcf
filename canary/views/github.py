"""Render a report for a job of GitHub Actions: annotations, and the job's summary."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass

from canary._util.words import inert, shortened
from canary.model import attribution
from canary.model.findings import Light
from canary.model.report import Report, sightings
from canary.views import bounds, causes, cells, failures, markdown, remarks

# GitHub's limits for one step.
_MOST_PER_LEVEL = 10
_LONGEST_MESSAGE = 4096
_LEVELS = {Light.RED: "error", Light.INCONCLUSIVE: "warning", Light.GREEN: "notice"}


@dataclass(frozen=True)
class Annotation:
    light: Light
    title: str
    lines: tuple[str, ...]
    # FILE:LINE, from the project's folder.
    where: str | None = None

    def command(self, project: str = "") -> str:
        properties = {"title": shortened(inert(self.title))}
        if place := re.fullmatch(r"(.+):(\d+)", inert(self.where or "")):
            file = posixpath.normpath(posixpath.join(project, place[1].replace("\\", "/")))
            properties |= {"file": file, "line": place[2]}
        listing = ",".join(f"{key}={escaped(value, ':,')}" for key, value in properties.items())
        message = shortened("\n".join(map(inert, self.lines)), _LONGEST_MESSAGE)
        return f"::{_LEVELS[self.light]} {listing}::{escaped(message)}"


def escaped(text: str, also: str = "") -> str:
    return re.sub(f"[%\r\n{also}]", lambda match: f"%{ord(match[0]):02X}", text)


def _annotations(report: Report) -> Iterator[Annotation]:
    for cause in report.causes:
        light = Light.GREEN if cause.known else Light.RED
        yield Annotation(light, causes.headline(cause), tuple(causes.details(cause)), cause.where)
    for group in failures.grouped(attribution.unexplained(report)):
        lines = (group.error, *failures.details(report, group))
        yield Annotation(Light.RED, group.error, lines, group.first.where)
    for cell in report.cells:
        if cell.status is not Light.GREEN and not cell.failures:
            title = f"{cells.name(cell)}: {cells.result(cell)}"
            yield Annotation(cell.status, title, cell.problems or (title,))
    for found in report.bounds:
        if found.status is not Light.GREEN:
            yield Annotation(found.status, f"bounds of {found.package}", tuple(bounds.lines(found)))
    for problem in (finding for finding in report.findings if finding.is_problem):
        light = problem.status or Light.INCONCLUSIVE
        yield Annotation(light, problem.lane or "", (problem.message,), problem.where)


def annotations(report: Report) -> Iterator[Annotation]:
    """Render the findings, as many of each level as GitHub shows."""
    every = list(_annotations(report))
    for light in _LEVELS:
        found = [annotation for annotation in every if annotation.light is light]
        if len(found) > _MOST_PER_LEVEL:
            more = f"{len(found) - _MOST_PER_LEVEL + 1} more"
            found[_MOST_PER_LEVEL - 1 :] = [Annotation(light, more, ("See the job's summary.",))]
        yield from found


def summary(report: Report) -> Iterator[str]:
    """Render the job's summary, as blocks of Markdown."""
    text, title = markdown.text, cells.title(report) or "canary"
    yield f"## {cells.SIGNS[report.status]} {text(title)}: {report.status}"
    for doubt, found in (("", report.causes), ("Not confirmed: ", report.leads)):
        for cause in found:
            yield f"### {doubt}{text(causes.headline(cause))}"
            yield from markdown.of_cause(cause)
    yield from map(text, causes.conclusions(report))
    if report.cells:
        rows = (
            [
                *map(text, (cell.lane, cell.python, cells.versions(report, cell))),
                f"{cells.SIGNS[cell.status]} {cells.result(cell)}",
                text(cell.tally),
            ]
            for cell in report.cells
        )
        yield markdown.table(("Lane", "Python", "Upstream", "Verdict", "Tests"), rows)
    if errors := list(markdown.of_failures(report, sightings(report.cells))):
        yield from ("### Failures", *errors)
    yield from (markdown.fenced(bounds.lines(found)) for found in report.bounds)
    for title, lines in remarks.sections(report).items():
        yield f"### {title}\n\n{markdown.bullets([text(line) for line in lines])}"
