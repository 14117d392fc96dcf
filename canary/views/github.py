"""The report in a job of GitHub Actions: annotations, and the job's summary."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from canary._util.words import inert, shortened
from canary.model import attribution
from canary.model.findings import Light
from canary.model.report import Report, sightings
from canary.views import bounds, causes, cells, failures, markdown, remarks

# GitHub's limits for one step.
_SUMMARY_BYTES = 2**20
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
            properties |= {"file": str(PurePosixPath(project, place[1])), "line": place[2]}
        listing = ",".join(f"{key}={_escaped(value, ':,')}" for key, value in properties.items())
        message = shortened("\n".join(map(inert, self.lines)), _LONGEST_MESSAGE)
        return f"::{_LEVELS[self.light]} {listing}::{_escaped(message)}"


def _escaped(text: str, also: str = "") -> str:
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
    for problem in report.problems:
        yield Annotation(Light.INCONCLUSIVE, problem.lane, (problem.message,))


def _within_limits(annotations: list[Annotation]) -> Iterator[Annotation]:
    for light in _LEVELS:
        found = [annotation for annotation in annotations if annotation.light is light]
        if len(found) > _MOST_PER_LEVEL:
            more = f"{len(found) - _MOST_PER_LEVEL + 1} more"
            found[_MOST_PER_LEVEL - 1 :] = [Annotation(light, more, ("See the job's summary.",))]
        yield from found


def _summary(report: Report) -> Iterator[str]:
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


def _from_workspace(project: Path | None) -> str:
    """GitHub wants a file's path from the top of the repository."""
    workspace = Path(os.environ.get("GITHUB_WORKSPACE", ".")).resolve()
    is_inside = project and project.is_relative_to(workspace)
    return project.relative_to(workspace).as_posix() if project and is_inside else ""


def publish(report: Report, project: Path | None = None) -> None:
    for annotation in _within_limits(list(_annotations(report))):
        print(annotation.command(_from_workspace(project)), flush=True)
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        with Path(path).open("ab") as file:
            # One step may run the tool several times, and a summary that is too long is lost.
            room = _SUMMARY_BYTES - file.tell()
            summary = markdown.document(_summary(report), room - 1).encode() + b"\n"
            if len(summary) <= room:
                file.write(summary)
