"""What a run has to say besides its failures: each message once, with the cells it is about."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from canary._util.words import listed, shortened
from canary.model.report import CellReport, Remark, Report
from canary.views import cells


def _deprecations(cell: CellReport) -> Iterable[str]:
    for found in cell.deprecations:
        place = found.where
        if name := found.caused_by:
            release = f"{name} {cell.packages.get(name, '')}".strip()
            place = f"caused by {release}, which {place} leads to"
        yield f"{place}: {found.category}: {shortened(found.message)}"


_OBSERVATIONS: dict[str, Callable[[CellReport], Iterable[str]]] = {
    "Blocked network access": lambda cell: (
        f'{host}; allow-hosts = ["{host}"] permits it' for host in cell.blocked
    ),
    "Flaky: failed, then passed in a fresh cell": lambda cell: (
        f"{failure.test}: {shortened(failure.error)}" for failure in cell.flaky
    ),
    "New deprecation warnings": _deprecations,
    "Expected to fail, but passed": lambda cell: cell.xpassed,
}


def _lines(
    report: Report, of_cell: Callable[[CellReport], Iterable[str]], of_lanes: Iterable[Remark] = ()
) -> list[str]:
    places, with_python = defaultdict(list), cells.has_pythons(report)
    for cell in report.cells:
        for message in of_cell(cell):
            places[message].append(cells.name(cell, with_python=with_python))
    for remark in of_lanes:
        places[remark.message].append(remark.lane)
    return [f"{listed(list(dict.fromkeys(names)), 3)}: {text}" for text, names in places.items()]


def problems(report: Report) -> list[str]:
    return _lines(report, lambda cell: cell.problems, report.problems)


def observations(report: Report) -> dict[str, list[str]]:
    return {title: _lines(report, of_cell) for title, of_cell in _OBSERVATIONS.items()}


def notes(report: Report) -> list[str]:
    return _lines(report, lambda cell: cell.notes, report.notes)


def sections(report: Report) -> dict[str, list[str]]:
    """Return by title the sections that have anything to say."""
    found = {"Problems": problems(report), **observations(report), "Notes": notes(report)}
    return {title: lines for title, lines in found.items() if lines}
