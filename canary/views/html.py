"""The report as one web page that needs no script and fetches nothing."""

import jinja2

from canary._util.words import counted, listed, visible
from canary.model import attribution
from canary.model.outcome import INSTALL
from canary.model.report import Report, sightings
from canary.views import bounds, causes, cells, failures, grids, remarks


def _legible(value: object) -> object:
    """Show control characters, which a browser would drop or obey."""
    if type(value) is not str:
        return value
    return "\n".join(visible(line.expandtabs()) for line in value.splitlines())


def render(report: Report) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        finalize=_legible,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.globals.update(bounds=bounds, causes=causes, cells=cells, failures=failures)
    templates.globals.update(counted=counted, listed=listed, sightings=sightings, INSTALL=INSTALL)
    tiles = grids.tiles(report)
    return templates.get_template("report.html.jinja").render(
        report=report,
        tiles=tiles,
        grids=grids.grids(report, tiles),
        unexplained=failures.grouped(attribution.unexplained(report)),
        sections=remarks.sections(report),
    )
