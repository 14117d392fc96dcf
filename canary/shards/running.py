"""`canary run --plan FILE --shard N`: the cells that a plan gave to one shard."""

from collections.abc import Callable
from dataclasses import replace

from canary.cell.cell import Setup
from canary.engine import Engine
from canary.errors import UsageError
from canary.findings import Code, Finding
from canary.lanes import planning
from canary.lanes.plan import Choice, Plan
from canary.lanes.survey import Column
from canary.project import git
from canary.project.project import Project
from canary.report import Report
from canary.run import run
from canary.shards.merging import combined
from canary.shards.planning import PlannedCell, Work
from canary.views.progress import Progress


def _choices(engine: Engine, setup: Setup, cell: PlannedCell) -> list[Choice]:
    if cell.request is None:
        choices = planning.plan(engine, cell.lane, setup).choices
    else:
        facts = (cell.wanted, cell.varied, cell.as_users, cell.optional)
        choices = [Choice(cell.lane, setup, cell.request, *facts)]
    # Preferred, so that a release that has come out since the plan was made stays out.
    return [replace(c, request=replace(c.request, prefer=cell.pins)) for c in choices]


def run_shard(
    project: Project,
    planned: Report,
    work: Work,
    number: str,
    progress: Progress,
    show: Callable[[Report], None],
) -> Report:
    assert planned.shard
    if not number.isdecimal() or not 1 <= int(number) <= len(work.shards):
        raise UsageError(f"--shard: expected a number from 1 to {len(work.shards)}, got {number!r}")
    if work.state and (state := git.state(project.folder)) != work.state:
        raise UsageError(f"--plan: it is for {work.state}, and here is {state}. Plan again.")
    cells, shard = work.shards[int(number) - 1], replace(planned.shard, number=int(number))

    def planner(engine: Engine, column: Column, setup: Setup) -> Plan:
        own = (cell for cell in cells if (cell.lane, cell.python) == (column.lane, column.python))
        return Plan([choice for cell in own for choice in _choices(engine, setup, cell)])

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

    columns = dict.fromkeys(Column(cell.lane, cell.python, optional=False) for cell in cells)
    return run(project, progress, show, planner, list(columns), with_plan)
