"""`canary run --plan FILE --shard N`: the cells that a plan gave to one shard."""

from dataclasses import replace

from canary._util.errors import UsageError
from canary.evaluate.shards.merge import combined
from canary.evaluate.shards.plan import PlannedCell, Work
from canary.evaluate.survey import Column, Selection
from canary.lanes import planning
from canary.lanes.lane import Choice, Plan, named
from canary.model.cell import Setup
from canary.model.findings import Code, Finding
from canary.model.report import Report
from canary.packages.catalog import Catalog
from canary.project import git
from canary.project.project import Project


def _choices(project: Project, catalog: Catalog, setup: Setup, cell: PlannedCell) -> list[Choice]:
    if cell.request is None:
        choices = planning.plan(project, catalog, named(cell.lane), setup).choices
    else:
        facts = (cell.wanted, cell.varied, cell.as_users, cell.optional)
        choices = [Choice(named(cell.lane), setup, cell.request, *facts)]
    # Preferred, so that a release that has come out since the plan was made stays out.
    return [replace(c, request=replace(c.request, prefer=cell.pins)) for c in choices]


def select(project: Project, planned: Report, work: Work, number: str) -> Selection:
    assert planned.shard
    if not number.isdecimal() or not 1 <= int(number) <= len(work.shards):
        raise UsageError(f"--shard: expected a number from 1 to {len(work.shards)}, got {number!r}")
    if work.state and (state := git.state(project.folder)) != work.state:
        raise UsageError(f"--plan: it is for {work.state}, and here is {state}. Plan again.")
    cells, shard = work.shards[int(number) - 1], replace(planned.shard, number=int(number))

    def planner(catalog: Catalog, column: Column, setup: Setup) -> Plan:
        own = (
            cell for cell in cells if (cell.lane, cell.python) == (column.lane.name, column.python)
        )
        return Plan([choice for cell in own for choice in _choices(project, catalog, setup, cell)])

    others = (cell for other in work.shards if other is not cells for cell in other)
    elsewhere = {cell.lane for cell in others if not cell.optional}

    def among_others(finding: Finding) -> Finding:
        if finding.code is Code.NOTHING_LEFT and finding.lane in elsewhere:
            return replace(finding, code=Code.LEFT_TO_OTHER_SHARDS)
        return finding

    def with_plan(report: Report) -> Report:
        report = replace(report, findings=tuple(map(among_others, report.findings)))
        # Each shard carries what planning found, so that no merge can lose it.
        return replace(combined([report, planned]), shard=shard, started=report.started)

    columns = dict.fromkeys(Column(named(cell.lane), cell.python, optional=False) for cell in cells)
    return Selection(list(columns), planner, with_plan)
