"""What to call a run and its cells."""

from canary.model.findings import Light
from canary.model.report import CellReport, Report

_MOST_VERSIONS = 3
# Each has a shape of its own, so that none depends on its colour.
SIGNS = {Light.GREEN: "✓", Light.RED: "✗", Light.INCONCLUSIVE: "?"}


def title(report: Report) -> str:
    subjects = " and ".join(dict.fromkeys(cell.subject for cell in report.cells if cell.subject))
    return subjects + (f", as of {report.as_of:%Y-%m-%d}" if subjects and report.as_of else "")


def versions(report: Report, cell: CellReport) -> str:
    """List the upstreams' versions, first those that set this cell apart from the others."""

    def is_everywhere(pin: tuple[str, str]) -> bool:
        return all(other.packages.get(pin[0], pin[1]) == pin[1] for other in report.cells)

    pins = sorted(cell.upstreams.items(), key=is_everywhere)
    shown = ", ".join(" ".join(pin) for pin in pins[:_MOST_VERSIONS])
    return shown + (f" +{len(pins) - _MOST_VERSIONS}" if len(pins) > _MOST_VERSIONS else "")


def name(cell: CellReport, *, with_python: bool = True) -> str:
    varied = (cell.varied, cell.upstreams[cell.varied]) if cell.varied else ()
    python = ("on", cell.python) if with_python and cell.python else ()
    return " ".join((cell.lane, *varied, *python))


def has_pythons(report: Report) -> bool:
    return len({cell.python for cell in report.cells}) > 1


def falls_short(cell: CellReport) -> bool:
    """Tell whether its tests passed, but that establishes less than was asked."""
    return cell.status is Light.INCONCLUSIVE and cell.verdict.light is Light.GREEN


def result(cell: CellReport) -> str:
    """Return the verdict, unless that would pass an inconclusive cell off as a good one."""
    return cell.status if falls_short(cell) else cell.verdict
