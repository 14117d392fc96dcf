"""`canary plan`: resolve every cell once, and deal the cells out to shards."""

import contextlib
import itertools
import json
import math
import sys
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec

from canary._util import threads
from canary._util.errors import Obstacle, UsageError
from canary._util.files import deliver
from canary._util.words import without_credentials
from canary.cell.trials import Trials
from canary.evaluate.progress import Progress
from canary.evaluate.result import CellResult
from canary.evaluate.runs import opened
from canary.evaluate.survey import Survey, columns
from canary.lanes.lane import Choice, Plan
from canary.model.pins import Pins, Request
from canary.model.report import Report, Shard, as_json, load
from canary.packages.catalog import Catalog
from canary.project import git
from canary.project.project import Project

# How many jobs GitHub runs at once on its free plan.
_USUAL_SHARDS = 20
# Each shard pays for a machine and a control, so it gets several cells.
_CELLS_PER_SHARD = 4
# These are about the machine, not about what is tested.
_LOCAL_FLAGS = ("json", "html", "junit", "jobs")


@dataclass(frozen=True)
class PlannedCell:
    lane: str
    python: str | None
    pins: Pins
    # None where it names files of the planning machine, so that the shard has to make it again.
    request: Request | None
    wanted: Pins
    varied: str | None
    as_users: bool
    optional: bool


@dataclass(frozen=True)
class Work:
    flags: dict[str, Any]
    shards: tuple[tuple[PlannedCell, ...], ...]
    # The code that it was made for, where git can tell.
    state: str | None


@dataclass(frozen=True)
class _PlanFile:
    plan: Work


def read(path: Path) -> tuple[Report, Work]:
    """Read a plan: a report of what planning found, and the work that remains."""
    report = load(path)
    with contextlib.suppress(msgspec.DecodeError):
        work = msgspec.json.decode(path.read_bytes(), type=_PlanFile).plan
        if report.shard and report.shard.count == len(work.shards):
            return report, work
    raise UsageError(f"--plan: {path} is not from `canary plan`")


def _planned(catalog: Catalog, python: str | None, choice: Choice) -> PlannedCell:
    pins: dict[str, str] = {}
    # A cell that cannot be resolved is still planned: its shard will say why.
    with contextlib.suppress(Obstacle):
        found = catalog.resolve_buildable(choice.setup, choice.request)
        pins = {name: found.for_users.get(name, version) for name, version in found.pins}
    lane, request = choice.lane, choice.request
    is_portable = not (lane.needs_lock or lane.is_live or lane.has_own_subject) and not any(
        "@" in line for line in (*request.constraints, *request.direct)
    )
    return PlannedCell(
        choice.lane.name,
        python,
        tuple(pins.items()),
        request if is_portable else None,
        choice.wanted,
        choice.varied,
        choice.as_users,
        choice.optional,
    )


def deal(cells: Sequence[PlannedCell], most: int | None) -> tuple[tuple[PlannedCell, ...], ...]:
    """Make even shards. Cells of one Python stay together, as they share an environment."""
    count = min(most or min(math.ceil(len(cells) / _CELLS_PER_SHARD), _USUAL_SHARDS), len(cells))
    ordered = sorted(cells, key=lambda cell: cell.python or "")
    cuts = [len(cells) * number // count for number in range(count + 1)] if count else []
    return tuple(tuple(ordered[start:end]) for start, end in itertools.pairwise(cuts))


def pythons(project: Project) -> list[str]:
    """List the versions that the lanes ask for, so that a CI job can install them first."""
    own = "{}.{}".format(*sys.version_info)
    asked = (column.python or own for column in columns(project))
    return [version for version in dict.fromkeys(asked) if version[0].isdigit()]


def plan(
    project: Project,
    progress: Progress,
    most: int | None,
    explain: Callable[[Trials, Report, list[CellResult]], Report],
) -> tuple[Report, Work]:
    """Plan the cells. No shard meets a subject that does not build, so `explain` gets those."""
    json_file = project.configuration.settings().json
    if not json_file:
        raise UsageError("plan needs --json FILE, which the shards will read")
    flags = {key: value for key, value in project.flags.items() if key not in _LOCAL_FLAGS}
    if without_credentials(text := json.dumps(flags)) != text:
        raise UsageError("a plan would keep the login in that URL. Put it in .netrc instead.")
    with opened(project) as trials:
        survey = Survey(project, trials, progress)
        plans = survey.plans(columns(project))
        chosen = [
            (column.python, choice)
            for column, made in plans.items()
            for choice in (made.choices if isinstance(made, Plan) else ())
        ]
        shards = deal(threads.each(lambda pair: _planned(trials.catalog, *pair), chosen), most)
        report = explain(trials, survey.report(plans, {}), survey.unbuilt(list(plans)))
    work = Work(flags, shards, git.state(project.folder))
    report = replace(report, shard=Shard(uuid.uuid4().hex, 0, len(shards)))
    document = {**msgspec.to_builtins(report), "plan": work}
    deliver(project.folder / json_file, as_json(document))
    return report, work
