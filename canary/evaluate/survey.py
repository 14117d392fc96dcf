"""Planning the lanes and examining their cells side by side."""

import contextlib
import datetime as dt
from collections.abc import Callable, Mapping
from concurrent.futures import Future, as_completed
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from canary._util import threads
from canary._util.errors import (
    NotApplicable,
    Obstacle,
    Trouble,
    Uninstallable,
    WrongPython,
)
from canary.cell.trials import Trials
from canary.config.lanes import LANES
from canary.evaluate import doubts, hints, unbuilt
from canary.evaluate.judge import Judge
from canary.evaluate.progress import Progress
from canary.evaluate.result import OUTPUT_SIZE, CellResult
from canary.lanes import planning
from canary.lanes.lane import Choice, Lane, Plan, named
from canary.model.cell import Setup
from canary.model.findings import Code, Finding
from canary.model.outcome import INSTALL, Outcome, Phase
from canary.model.report import CellReport, Remark, Report, Verdict, merged, with_results
from canary.packages.catalog import Catalog
from canary.project.project import Project


@dataclass(frozen=True)
class Column:
    """One lane on one interpreter."""

    lane: Lane
    python: str | None
    # Nobody asked for it by name, so it may turn out not to apply.
    optional: bool
    # The dates that were given as its good and its bad end.
    dates: tuple[dt.datetime | None, dt.datetime | None] = (None, None)


Planner = Callable[[Catalog, Column, Setup], Plan]


@dataclass(frozen=True)
class Selection:
    """What one command runs, where that is not simply each lane's own plan."""

    columns: list[Column]
    planner: Planner | None = None
    amend: Callable[[Report], Report] = lambda report: report


def columns(project: Project) -> list[Column]:
    """List the lanes that were asked for, or else the default ones, on each of their Pythons."""
    asked, found = project.configuration.settings().lanes, []
    for lane in map(named, asked or LANES):
        settings = project.configuration.settings(lane.name)
        if asked or (lane.is_default and (not lane.needs_lock or project.lock(settings))):
            project.subject(settings)
            optional = lane.needs_lock and not asked and "lock" not in project.flags
            found += [Column(lane, python, optional) for python in project.pythons(settings)]
    return found


def _left_out(choice: Choice, why: str) -> Remark:
    return Remark(choice.lane.name, f"left out {' '.join(choice.wanted[0])}: {why}")


class Survey:
    def __init__(
        self, project: Project, trials: Trials, progress: Progress, planner: Planner | None = None
    ) -> None:
        self._project, self._trials = project, trials
        self._progress = progress
        self._planner = planner
        self._judge = Judge(project, trials)
        self._results: dict[Choice, CellResult] = {}
        self._setups: dict[Column, Setup] = {}
        self._unbuilt: dict[Column, CellResult] = {}

    def _plan(self, column: Column) -> Plan | CellReport:
        setup, project, catalog = None, self._project, self._trials.catalog
        try:
            setup = planning.set_up(project, catalog, column.lane, column.python)
            self._setups[column] = setup
            threads.meanwhile(partial(self._trials.scheduler.runner.venvs.get_ready, setup.python))
            if self._planner:
                plan = self._planner(catalog, column, setup)
            else:
                plan = planning.plan(project, catalog, column.lane, setup)
            if plan.choices:  # `published` brings a subject and tests of its own.
                self._setups[column] = plan.choices[0].setup
            return plan
        except WrongPython as error:
            return Plan(notes=[f"left out Python {column.python or 'here'}: {error}"])
        except NotApplicable as error:
            return (
                Plan(notes=[f"left out: {error}"])
                if column.optional
                else Plan(findings=[Finding(Code.LANE_CANNOT_RUN, str(error))])
            )
        except (Obstacle, OSError) as error:
            if setup is None and isinstance(error, Uninstallable):
                found = unbuilt.result(project, catalog, column.lane, column.python, column.dates)
                self._unbuilt.update({column: found} if found else {})
            cause = Outcome.of(error) if isinstance(error, Uninstallable) else error
            return self._obstructed(column.lane, column.python, setup, cause)

    def _examine(self, choice: Choice) -> CellReport | Remark:
        with self._progress.task(choice.label) as finish:
            try:
                result = self._judge.result_of(choice)
                outcome = result.trial.outcome
                if outcome.was_installed:
                    cell = self._judge.report(choice)
                elif choice.optional:
                    return _left_out(choice, outcome.failures[0].error)
                else:
                    cell = self._obstructed(choice.lane, None, choice.setup, outcome, choice)
                self._results[choice] = result
            except (Obstacle, OSError) as error:
                cell = self._obstructed(choice.lane, None, choice.setup, error, choice)
            in_the_way = [f for f in cell.findings if f.code is Code.TESTS_NEED_OTHER_VERSION]
            if choice.optional and in_the_way:
                del self._results[choice]
                return _left_out(choice, in_the_way[0].message)
            finish(cell)
            return cell

    def _obstructed(
        self,
        lane: Lane,
        python: str | None,
        setup: Setup | None,
        cause: Outcome | Obstacle | OSError,
        choice: Choice | None = None,
    ) -> CellReport:
        """Report a cell that was not installed, or that something else kept from running."""
        if isinstance(cause, Outcome):
            verdict, phase, details = Verdict.UNINSTALLABLE, cause.phase, cause.messages[INSTALL]
            finding = doubts.about_install(cause, choice)
        else:
            verdict, phase = Verdict.INFRASTRUCTURE, None
            finding = Finding(Code.INFRASTRUCTURE, str(cause))
            details = getattr(cause, "details", str(cause))
        if phase is Phase.RESOLVE and setup:
            with contextlib.suppress(Trouble):
                for requirement in setup.settings.with_:
                    planning.check_exists(self._trials.catalog, "with", requirement)
        log = None
        with contextlib.suppress(OSError):
            path = self._trials.scheduler.new_record() / "log.txt"
            path.write_text(details, "utf-8", "replace")
            log = str(path)
        return CellReport(
            lane=lane.name,
            python=setup.python.version if setup else python or "",
            verdict=verdict,
            phase=phase,
            findings=(finding,),
            subject=str(setup.subject) if setup else None,
            upstreams=dict(choice.wanted) if choice else {},
            log=log,
            output=details[-OUTPUT_SIZE:],
        )

    def _remarks(self, column: Column, cells: list[CellReport]) -> list[Remark]:
        if not (setup := self._setups.get(column)):
            return []
        found = (hint for cell in cells for hint in hints.hints(self._project, setup, cell))
        return [Remark(column.lane.name, t) for t in (*hints.choices(self._project, setup), *found)]

    def plans(self, columns: list[Column]) -> dict[Column, Plan | CellReport]:
        return dict(zip(columns, threads.each(self._plan, columns), strict=True))

    def unbuilt(self, columns: list[Column]) -> list[CellResult]:
        """List the results of those planned columns whose subject does not build."""
        return [self._unbuilt[column] for column in columns if column in self._unbuilt]

    def of(self, columns: list[Column]) -> tuple[Report, list[CellResult]]:
        examined: dict[Choice, Future[CellReport | Remark]] = {}
        with threads.pool() as pool:
            planned = {column: pool.submit(self._plan, column) for column in columns}
            # A lane's cells start while other lanes are still being planned.
            for future in as_completed(planned.values()):
                choices = plan.choices if isinstance(plan := future.result(), Plan) else []
                self._progress.expect(len(choices))
                for choice in choices[:1]:
                    pool.submit(self._judge.run_controls, choice)
                examined.update((choice, pool.submit(self._examine, choice)) for choice in choices)
            for finished in as_completed(examined.values()):
                finished.result()
        plans = {column: future.result() for column, future in planned.items()}
        report = self.report(plans, {choice: done.result() for choice, done in examined.items()})
        chosen = (c for plan in plans.values() if isinstance(plan, Plan) for c in plan.choices)
        results = [self._results[c] for c in chosen if c in self._results]
        outcomes = (result.judgement.outcome for result in results)
        tests = {str(Path(outcome.folder, "log.txt")): outcome.tests for outcome in outcomes}
        report = replace(report, causes=merged(c for e in results for c in e.known))
        results += self.unbuilt(columns)
        return with_results(report, [tests.get(c.log or "", {}) for c in report.cells]), results

    def report(
        self,
        plans: Mapping[Column, Plan | CellReport],
        results: Mapping[Choice, CellReport | Remark],
    ) -> Report:
        """A choice without a result is one that a shard will run."""
        cells, notes, findings, accounted = [], [], [], set()
        for column, plan in plans.items():
            if isinstance(plan, CellReport):
                cells.append(plan)
                notes += self._remarks(column, [plan])
                accounted.add(column.lane.name)
                continue
            found = [results.get(choice) for choice in plan.choices]
            ran = [result for result in found if isinstance(result, CellReport)]
            cells += ran
            notes += self._remarks(column, ran)
            notes += [Remark(column.lane.name, note) for note in plan.notes]
            notes += [result for result in found if isinstance(result, Remark)]
            findings += [replace(f, lane=f.lane or column.lane.name) for f in plan.findings]
            if column.optional or plan.findings or any(not isinstance(r, Remark) for r in found):
                accounted.add(column.lane.name)
        idle = (column.lane.name for column in plans if column.lane.name not in accounted)
        findings += [Finding(Code.NOTHING_LEFT, "nothing was left to run", lane=n) for n in idle]
        return Report(
            started=self._trials.catalog.started,
            as_of=self._project.configuration.settings().as_of,
            cells=_distinct(cells),
            findings=tuple(dict.fromkeys(findings)),
            notes=tuple(dict.fromkeys(notes)),
            runs=self._trials.scheduler.runs,
            folder=str(self._trials.scheduler.records),
            project=self._project.place,
        )


def _distinct(cells: list[CellReport]) -> tuple[CellReport, ...]:
    """Two requests may lead to one cell, as when a matrix's floor is also its newest."""
    rows: dict[object, CellReport] = {}
    for cell in cells:
        first = rows.setdefault(row := (cell.lane, cell.log or id(cell), *cell.upstreams), cell)
        if first is not cell:
            rows[row] = replace(
                first,
                notes=tuple(dict.fromkeys((*first.notes, *cell.notes))),
                findings=tuple(dict.fromkeys((*first.findings, *cell.findings))),
            )
    return tuple(rows.values())
