"""Planning the lanes and examining their cells side by side."""

import contextlib
from collections.abc import Callable, Mapping
from concurrent.futures import Future, as_completed
from dataclasses import dataclass, replace
from pathlib import Path

from canary.cell.cell import Setup
from canary.engine import Engine
from canary.errors import Conflict, NotApplicable, Obstacle, Trouble, Uninstallable, WrongPython
from canary.findings import Code, Finding
from canary.lanes import planning, remarks
from canary.lanes.examination import OUTPUT_SIZE, Examination
from canary.lanes.examiner import Examiner
from canary.lanes.plan import Choice, Plan
from canary.report import CellReport, Remark, Report, Verdict, merged, with_results
from canary.views.progress import Progress


@dataclass(frozen=True)
class Column:
    """One lane on one interpreter."""

    lane: str
    python: str | None
    # Nobody asked for it by name, so it may turn out not to apply.
    optional: bool


Planner = Callable[[Engine, Column, Setup], Plan]


def plan_lane(engine: Engine, column: Column, setup: Setup) -> Plan:
    return planning.plan(engine, column.lane, setup)


def _left_out(choice: Choice, why: str) -> Remark:
    return Remark(choice.lane, f"left out {' '.join(choice.wanted[0])}: {why}")


class Survey:
    def __init__(self, engine: Engine, progress: Progress, planner: Planner = plan_lane) -> None:
        self._engine = engine
        self._progress = progress
        self._planner = planner
        self._examiner = Examiner(engine)
        self._examinations: dict[Choice, Examination] = {}
        self._setups: dict[Column, Setup] = {}

    def _plan(self, column: Column) -> Plan | CellReport:
        setup = None
        try:
            setup = planning.set_up(self._engine, column.lane, column.python)
            self._setups[column] = setup
            plan = self._planner(self._engine, column, setup)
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
            return self._obstructed(column.lane, column.python, setup, error)

    def _examine(self, choice: Choice) -> CellReport | Remark:
        with self._progress.task(choice.label) as finish:
            try:
                cell = self._examiner.report(choice)
                self._examinations[choice] = self._examiner.examine(choice)
            except (Obstacle, OSError) as error:
                if choice.optional and isinstance(error, Uninstallable):
                    return _left_out(choice, str(error))
                cell = self._obstructed(choice.lane, None, choice.setup, error, choice)
            in_the_way = [f for f in cell.findings if f.code is Code.TESTS_NEED_OTHER_VERSION]
            if choice.optional and in_the_way:
                del self._examinations[choice]
                return _left_out(choice, in_the_way[0].message)
            finish(cell)
            return cell

    def _obstructed(
        self,
        lane: str,
        python: str | None,
        setup: Setup | None,
        error: Obstacle | OSError,
        choice: Choice | None = None,
    ) -> CellReport:
        if isinstance(error, Conflict) and setup:
            with contextlib.suppress(Trouble):
                for requirement in setup.settings.with_:
                    planning.check_exists(self._engine, "with", requirement)
        verdict, code, problem = Verdict.INFRASTRUCTURE, Code.INFRASTRUCTURE, str(error)
        if isinstance(error, Uninstallable):
            verdict, code = Verdict.UNINSTALLABLE, Code.UNINSTALLABLE
            if error.only_for_tests:
                code = Code.TESTS_UNINSTALLABLE
                problem = f"the test requirements cannot be installed: {error}"
            elif "`exclude-newer`" in error.details:
                code, problem = Code.VERSION_NOT_TESTED, f"nothing fits as of that date: {error}"
            # No user is given a release of the matrix that cannot be installed.
            elif choice and choice.varied and not choice.as_users:
                code = Code.VERSION_NOT_TESTED
        log = None
        with contextlib.suppress(OSError):
            path = self._engine.cells.new_record() / "log.txt"
            path.write_text(getattr(error, "details", str(error)), "utf-8", "replace")
            log = str(path)
        return CellReport(
            lane=lane,
            python=setup.python.version if setup else python or "",
            verdict=verdict,
            findings=(Finding(code, problem),),
            subject=str(setup.subject) if setup else None,
            upstreams=dict(choice.wanted) if choice else {},
            log=log,
            output=getattr(error, "details", str(error))[-OUTPUT_SIZE:],
        )

    def _remarks(self, column: Column, cells: list[CellReport]) -> list[Remark]:
        if not (setup := self._setups.get(column)):
            return []
        project = self._engine.project
        hints = (hint for cell in cells for hint in remarks.hints(project, setup, cell))
        return [Remark(column.lane, text) for text in (*remarks.choices(project, setup), *hints)]

    def plans(self, columns: list[Column]) -> dict[Column, Plan | CellReport]:
        return dict(zip(columns, self._engine.each(self._plan, columns), strict=True))

    def of(self, columns: list[Column]) -> tuple[Report, list[Examination]]:
        examined: dict[Choice, Future[CellReport | Remark]] = {}
        with self._engine.workers() as pool:
            planned = {column: pool.submit(self._plan, column) for column in columns}
            # A lane's cells start while other lanes are still being planned.
            for future in as_completed(planned.values()):
                choices = plan.choices if isinstance(plan := future.result(), Plan) else []
                self._progress.expect(len(choices))
                for choice in choices[:1]:
                    pool.submit(self._examiner.run_controls, choice)
                examined.update((choice, pool.submit(self._examine, choice)) for choice in choices)
            for finished in as_completed(examined.values()):
                finished.result()
        plans = {column: future.result() for column, future in planned.items()}
        report = self.report(plans, {choice: done.result() for choice, done in examined.items()})
        chosen = (c for plan in plans.values() if isinstance(plan, Plan) for c in plan.choices)
        examinations = [self._examinations[c] for c in chosen if c in self._examinations]
        outcomes = (examination.judgement.outcome for examination in examinations)
        tests = {str(Path(outcome.folder, "log.txt")): outcome.tests for outcome in outcomes}
        report = replace(report, causes=merged(c for e in examinations for c in e.known))
        return with_results(
            report, [tests.get(c.log or "", {}) for c in report.cells]
        ), examinations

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
                accounted.add(column.lane)
                continue
            found = [results.get(choice) for choice in plan.choices]
            ran = [result for result in found if isinstance(result, CellReport)]
            cells += ran
            notes += self._remarks(column, ran)
            notes += [Remark(column.lane, note) for note in plan.notes]
            notes += [result for result in found if isinstance(result, Remark)]
            findings += [replace(f, lane=f.lane or column.lane) for f in plan.findings]
            if column.optional or plan.findings or any(not isinstance(r, Remark) for r in found):
                accounted.add(column.lane)
        idle = (column.lane for column in plans if column.lane not in accounted)
        findings += [Finding(Code.NOTHING_LEFT, "nothing was left to run", lane=n) for n in idle]
        return Report(
            started=self._engine.started,
            as_of=self._engine.project.configuration.settings().as_of,
            cells=_distinct(cells),
            findings=tuple(dict.fromkeys(findings)),
            notes=tuple(dict.fromkeys(notes)),
            runs=self._engine.cells.runs,
            folder=str(self._engine.records),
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
