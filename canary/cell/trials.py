"""From a request for versions to an outcome, which goes into the evidence."""

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import replace

from canary._util import scratch, threads
from canary._util.errors import BuildFailed, Uninstallable
from canary.cell.pool import VenvPool
from canary.cell.runner import Runner
from canary.cell.scheduler import Scheduler
from canary.cell.store import Store
from canary.model.cell import Cell, Setup
from canary.model.evidence import Evidence, Trial
from canary.model.outcome import Failure, Outcome
from canary.model.pins import Request, Resolution
from canary.model.stops import is_about_api
from canary.packages.catalog import Catalog, preferring_wheels


def may_be_a_clash(failures: Iterable[Failure]) -> bool:
    """Whether a neighbouring cell could have caused any of these.

    Cells side by side may fight over a port or a file, but that makes no name go missing.
    """
    return not all(is_about_api(failure.error) for failure in failures)


class Trials:
    def __init__(self, catalog: Catalog, scheduler: Scheduler) -> None:
        self.catalog = catalog
        self.scheduler = scheduler
        self.evidence = Evidence()

    def attempt(
        self, setup: Setup, request: Request, *, as_users: bool = False, **how: bool
    ) -> Trial:
        """Resolve and run. A release that does not build gives way to one with a wheel.

        With `as_users` it does not, because an installer has no such fallback. `how` is for
        the scheduler.
        """

        def work(request: Request) -> Trial:
            return self.run(request, self.catalog.cell(setup, request), **how)

        def insist(error: BuildFailed) -> bool:
            # The sdists of a past date meet today's compilers, which says nothing about that date.
            matters = not request.as_of or error.package in setup.upstreams
            return as_users and matters and not error.only_for_tests

        try:
            trial, unbuilt = preferring_wheels(request, work, insist)
        except Uninstallable as error:
            return Trial(request, Cell(setup, Resolution()), Outcome.of(error))
        if refused := self._refused_by_python(trial):
            request = replace(trial.request, constraints=(*trial.request.constraints, *refused))
            trial = self.attempt(setup, request, as_users=as_users, **how)
        return replace(trial, unbuilt=(*((e.package, str(e)) for e in unbuilt), *trial.unbuilt))

    def run(self, request: Request, cell: Cell, **how: bool) -> Trial:
        trial = Trial(request, cell, self.scheduler.run(cell, 0, **how))
        self.evidence.add(trial)
        return trial

    def again(self, trial: Trial, number: int, *, alone: bool = False) -> Outcome:
        """Run the same tests in the same order in a new cell. Each `number` is a run of its own."""
        order = () if trial.cell.setup.settings.command else trial.outcome.collected
        return self.scheduler.run(replace(trial.cell, order=order), number, alone=alone)

    def _refused_by_python(self, trial: Trial) -> list[str]:
        """Constraints against releases that pip would not have taken, unless they were named."""
        named = {*trial.request.constraints, *trial.cell.setup.test_requirements}
        packages = filter(None, map(trial.cell.resolution.package, trial.outcome.unsupported))
        python, constraints = trial.cell.setup.python, []
        for package in (p for p in packages if not p.url and p.pin not in named):
            others = (
                str(r.version) for r in self.catalog.releases.of(package.name) if r.refuses(python)
            )
            constraints.append(
                package.name + ",".join(f"!={v}" for v in (package.version, *others))
            )
        return constraints


@contextlib.contextmanager
def open_trials(catalog: Catalog, store: Store, jobs: int) -> Iterator[Trials]:
    records = store.new_run()
    with scratch.using(records), contextlib.closing(VenvPool(catalog.uv, store, jobs)) as venvs:
        try:
            runner = Runner(venvs, store, catalog.scratch)
            yield Trials(catalog, Scheduler(runner, store, records, jobs))
        finally:
            threads.finish()
