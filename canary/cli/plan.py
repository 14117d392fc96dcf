"""`canary plan`: resolve once, and split the cells into shards."""

from functools import partial

from canary._util.errors import UsageError
from canary._util.words import counted
from canary.cli.output import show_cells
from canary.cli.parser import Flags
from canary.cli.running import explain, load_project
from canary.evaluate.progress import Progress
from canary.evaluate.shards import plan
from canary.github import actions
from canary.model.report import MOST_SHARDS


def main(flags: Flags) -> int:
    most, is_listing = flags.pop("shards", None), flags.pop("list-pythons", False)
    if most is not None and not (most.isdecimal() and 1 <= int(most) <= MOST_SHARDS):
        raise UsageError(f"--shards: expected a number from 1 to {MOST_SHARDS}")
    project = load_project(flags)
    if is_listing:
        print(*plan.pythons(project), sep="\n")
        return 0
    with Progress() as progress:
        blame = partial(explain, project, progress)
        report, work = plan.plan(project, progress, int(most) if most else None, blame)
    actions.set_outputs(shards=list(range(1, len(work.shards) + 1)))
    show_cells(report)
    for number, cells in enumerate(work.shards, start=1):
        lanes = ", ".join(dict.fromkeys(cell.lane for cell in cells))
        print(f"shard {number}: {counted(len(cells), 'cell')} ({lanes})")
    # With shards to run, the verdict is theirs to give.
    return 0 if work.shards else report.status.exit_code
