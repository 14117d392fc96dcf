"""Which of a report's failed installs a cause accounts for."""

from collections.abc import Iterator

from canary.model.findings import Code
from canary.model.outcome import INSTALL, Phase
from canary.model.report import Cause, CellReport, Report


def stopped_by(report: Report, cause: Cause) -> Iterator[CellReport]:
    """List the cells that have to install before a cause is over. Another fault may come first."""
    for cell in report.cells if INSTALL in cause.tests else ():
        if cell.lane in cause.lanes and any(f.code is Code.UNINSTALLABLE for f in cell.findings):
            yield cell


def is_explained(report: Report, cell: CellReport) -> bool:
    """Tell whether a cause is about the very step at which a cell's install failed."""
    unbuilt = {f.package for f in cell.findings if f.code is Code.UNINSTALLABLE and f.package}

    def fits(cause: Cause) -> bool:
        built = (cause.breaks_build_of or "").partition(" ")[0]
        if unbuilt:
            return cause.phase is Phase.BUILD and unbuilt <= {
                built,
                cause.package,
                *cause.moved_with,
            }
        # A cell has no subject if the project's own build failed.
        return cause.phase is cell.phase if cell.subject else bool(built)

    return any(fits(cause) and cell in stopped_by(report, cause) for cause in report.causes)
