"""`canary run`: run the tests in each lane, or one shard of a plan."""

from pathlib import Path

from canary._util.errors import UsageError
from canary.cli.parser import Flags
from canary.cli.running import load_project, run_cells
from canary.evaluate.survey import Selection, columns


def main(flags: Flags) -> int:
    if "pack" not in flags:
        return _run(flags)
    from canary._util import cache, packs

    with packs.packing(cache.location(), Path(flags.pop("pack"))):
        return _run(flags)


def _run(flags: Flags) -> int:
    if ("plan" in flags) != ("shard" in flags):
        raise UsageError("--plan FILE and --shard N go together")
    if "plan" not in flags:
        return run_cells(project := load_project(flags), Selection(columns(project)))
    from canary.evaluate.shards import plan, shard

    planned, work = plan.read(Path(flags.pop("plan")))
    number = flags.pop("shard")
    project = load_project({**work.flags, **flags})
    return run_cells(project, shard.select(project, planned, work, number))
