"""The report as one short table, then failures grouped by error."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from rich.console import Console
from rich.text import Text

from canary.outcome import Failure, Kind, signature
from canary.report import CellReport, Light, Remark, Report
from canary.views import bounds, causes
from canary.words import counted, inert, listed, shortened

_STYLES = {Light.GREEN: "green", Light.RED: "red", Light.INCONCLUSIVE: "yellow"}
_MOST_GROUPS = 12
_MOST_VERSIONS = 3


def _line(text: str = "", style: str = "") -> Text:
    return Text(inert(text), style)


def _versions(report: Report, cell: CellReport) -> str:
    """The upstreams' versions, first those that set this cell apart from the others."""

    def is_everywhere(pin: tuple[str, str]) -> bool:
        return all(other.packages.get(pin[0], pin[1]) == pin[1] for other in report.cells)

    pins = sorted(cell.upstreams.items(), key=is_everywhere)
    shown = ", ".join(" ".join(pin) for pin in pins[:_MOST_VERSIONS])
    return shown + (f" +{len(pins) - _MOST_VERSIONS}" if len(pins) > _MOST_VERSIONS else "")


def _table(report: Report) -> Iterator[Text]:
    rows = [("lane", "python", "upstream", "verdict", "tests", "time")]
    for cell in report.cells:
        time = "cached" if cell.cached else f"{cell.seconds:.1f} s" if cell.seconds else ""
        is_short = cell.status is Light.INCONCLUSIVE and cell.verdict.light is Light.GREEN
        verdict = f"{cell.verdict}, but see below" if is_short else cell.verdict
        rows.append((cell.lane, cell.python, _versions(report, cell), verdict, cell.tally, time))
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


def _name(report: Report, cell: CellReport) -> str:
    varied = _versions(report, cell) if cell.lane == "matrix" else ""
    has_pythons = len({other.python for other in report.cells}) > 1
    return " ".join(filter(None, [cell.lane, varied, f"on {cell.python}" if has_pythons else ""]))


@dataclass(frozen=True)
class _Seen:
    cell: CellReport
    failure: Failure


def _comparison(group: list[_Seen]) -> str:
    controls = listed(sorted({seen.cell.control for seen in group if seen.cell.control}))
    shared = {seen.failure.in_control for seen in group}
    if shared == {True}:
        return f"already failing in the control ({controls}): no later release is to blame"
    if shared == {False}:
        return f"new since the control ({controls})"
    if shared == {None}:
        return "did not run in the control" if controls else "no control to compare with"
    new = {seen.failure.test for seen in group if seen.failure.in_control is False}
    return f"{len(new)} new since the control ({controls})"


def _failures(report: Report) -> Iterator[Text]:
    groups = defaultdict(list)
    for cell in report.cells:
        for failure in cell.failures:
            key = (bool(failure.in_control), failure.kind, signature(failure.error))
            groups[key].append(_Seen(cell, failure))
    ordered = [groups[key] for key in sorted(groups, key=lambda key: (key[0], -len(groups[key])))]
    for group in ordered[:_MOST_GROUPS]:
        first = group[0].failure
        tests = list(dict.fromkeys(seen.failure.test for seen in group))
        places = list(dict.fromkeys(s.failure.where for s in group if s.failure.where))
        cells = list(dict.fromkeys(_name(report, seen.cell) for seen in group))
        yield _line()
        label = "deprecation: " if first.kind is Kind.DEPRECATION else ""
        yield _line(label + shortened(first.error), "bold red")
        if places:
            yield _line(f"  at {listed(places, 3)}")
        yield _line(f"  {counted(len(tests), 'test')}: {listed(tests, 2)}")
        yield _line(f"  in {listed(cells, 4)}; {_comparison(group)}")
        if first.kind is Kind.LOST:
            yield _line("  If these are meant not to run here, list them in may-skip.")
    if len(ordered) > _MOST_GROUPS:
        yield _line()
        yield _line(f"{counted(len(ordered) - _MOST_GROUPS, 'more error')} in the report")


def _section(
    report: Report,
    title: str,
    of_cell: Callable[[CellReport], Iterable[str]],
    remarks: Iterable[Remark] = (),
) -> Iterator[Text]:
    """Each message once, with the cells that it is about."""
    places = defaultdict(list)
    for cell in report.cells:
        for message in of_cell(cell):
            places[message].append(_name(report, cell))
    for remark in remarks:
        places[remark.message].append(remark.lane)
    if places:
        yield _line()
        yield _line(title, "bold")
    for message, names in list(places.items())[: 2 * _MOST_GROUPS]:
        yield _line(f"  {listed(list(dict.fromkeys(names)), 3)}: {message}")
    if len(places) > 2 * _MOST_GROUPS:
        yield _line(f"  and {len(places) - 2 * _MOST_GROUPS} more in the report")


def _cells(report: Report) -> Iterator[Text]:
    subjects = " and ".join(dict.fromkeys(cell.subject for cell in report.cells if cell.subject))
    if subjects:
        yield _line(subjects + (f", as of {report.as_of:%Y-%m-%d}" if report.as_of else ""), "bold")
    if report.cells:
        yield from _table(report)
    yield from _failures(report)
    yield from _section(report, "Problems", lambda cell: cell.problems, report.problems)
    yield from _section(
        report,
        "Blocked network access",
        lambda cell: (f'{host}; allow-hosts = ["{host}"] permits it' for host in cell.blocked),
    )
    yield from _section(
        report,
        "Flaky: failed, then passed in a fresh cell",
        lambda cell: (f"{failure.test}: {shortened(failure.error)}" for failure in cell.flaky),
    )
    yield from _section(
        report,
        "New deprecation warnings",
        lambda cell: (
            f"{d.where}: {d.category}: {shortened(d.message)}" for d in cell.deprecations
        ),
    )
    yield from _section(report, "Expected to fail, but passed", lambda cell: cell.xpassed)


def _causes(report: Report) -> Iterator[Text]:
    for cause in (*report.causes, *report.leads):
        doubt = "not confirmed: " if cause in report.leads else ""
        yield _line()
        yield _line(doubt + causes.headline(cause), "bold" if cause.known or doubt else "bold red")
        yield from (_line(f"  {detail}") for detail in causes.details(cause))
    if conclusions := list(causes.conclusions(report)):
        yield from map(_line, ["", *conclusions])


def _ending(report: Report) -> Iterator[Text]:
    yield from _causes(report)
    for found in report.bounds:
        title, *details = bounds.lines(found)
        yield from (_line(), _line(title, f"bold {_STYLES[found.status]}"))
        yield from (_line(f"  {detail}") for detail in details)
    yield from _section(report, "Notes", lambda cell: cell.notes, report.notes)
    yield _line()
    worst = next((cell.log for cell in report.cells if cell.status is not Light.GREEN), None)
    where = f"log: {worst}" if worst else f"logs and pins: {report.folder}"
    yield Text("  ").join([_line(report.status, f"bold {_STYLES[report.status]}"), _line(where)])


def _print(lines: Iterable[Text]) -> None:
    console = Console(soft_wrap=True, highlight=False)
    for line in lines:
        console.print(line)


def show_cells(report: Report) -> None:
    """What is known before any search."""
    _print(_cells(report))


def show_ending(report: Report) -> None:
    _print(_ending(report))
