"""The report as one short table, then failures grouped by error."""

from collections.abc import Iterator

from rich.text import Text

from canary._util.words import counted, inert, shortened
from canary.model.findings import Light
from canary.model.report import Report, sightings
from canary.views import bounds, causes, cells, failures, remarks

_STYLES = {Light.GREEN: "green", Light.RED: "red", Light.INCONCLUSIVE: "yellow"}
_MOST_GROUPS = 12


def _line(text: str = "", style: str = "") -> Text:
    return Text(inert(text), style)


def _table(report: Report) -> Iterator[Text]:
    rows = [("lane", "python", "upstream", "verdict", "tests", "time")]
    for cell in report.cells:
        time = "cached" if cell.cached else f"{cell.seconds:.1f} s" if cell.seconds else ""
        verdict = f"{cell.verdict}, but see below" if cells.falls_short(cell) else cell.verdict
        versions = cells.versions(report, cell)
        rows.append((cell.lane, cell.python, versions, verdict, cell.tally, time))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    styles = ["dim", *(_STYLES[cell.status] for cell in report.cells)]
    for row, style in zip(rows, styles, strict=True):
        line = Text("  ").join(
            _line(text.ljust(width), style if column == 3 or row is rows[0] else "")
            for column, (text, width) in enumerate(zip(row, widths, strict=True))
            if any(other[column] for other in rows[1:])
        )
        line.rstrip()
        yield line


def _failures(report: Report) -> Iterator[Text]:
    groups = failures.grouped(sightings(report.cells))
    for group in groups[:_MOST_GROUPS]:
        yield _line()
        yield _line(shortened(group.error), "bold red")
        yield from (_line(f"  {detail}") for detail in failures.details(report, group))
    if len(groups) > _MOST_GROUPS:
        yield _line()
        yield _line(f"{counted(len(groups) - _MOST_GROUPS, 'more error')} in the report")


def _section(title: str, lines: list[str]) -> Iterator[Text]:
    if lines:
        yield _line()
        yield _line(title, "bold")
    yield from (_line(f"  {line}") for line in lines[: 2 * _MOST_GROUPS])
    if len(lines) > 2 * _MOST_GROUPS:
        yield _line(f"  and {len(lines) - 2 * _MOST_GROUPS} more in the report")


def overview(report: Report) -> Iterator[Text]:
    """Render what is known before any search."""
    if title := cells.title(report):
        yield _line(title, "bold")
    if report.cells:
        yield from _table(report)
    yield from _failures(report)
    yield from _section("Problems", remarks.problems(report))
    for title, lines in remarks.observations(report).items():
        yield from _section(title, lines)


def _causes(report: Report) -> Iterator[Text]:
    for cause in (*report.causes, *report.leads):
        doubt = "not confirmed: " if cause in report.leads else ""
        yield _line()
        yield _line(doubt + causes.headline(cause), "bold" if cause.known or doubt else "bold red")
        yield from (_line(f"  {detail}") for detail in causes.details(cause))
    if conclusions := list(causes.conclusions(report)):
        yield from map(_line, ["", *conclusions])


def ending(report: Report) -> Iterator[Text]:
    """Render the causes, the bounds and the verdict."""
    yield from _causes(report)
    for found in report.bounds:
        title, *details = bounds.lines(found)
        yield from (_line(), _line(title, f"bold {_STYLES[found.status]}"))
        yield from (_line(f"  {detail}") for detail in details)
    yield from _section("Notes", remarks.notes(report))
    yield _line()
    worst = next((cell.log for cell in report.cells if cell.status is not Light.GREEN), None)
    where = f"log: {worst}" if worst else f"logs and pins: {report.folder}"
    yield Text("  ").join([_line(report.status, f"bold {_STYLES[report.status]}"), _line(where)])
