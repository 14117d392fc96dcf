"""Resolves and runs cells for one call of the tool. Each distinct cell runs once."""

import contextlib
import datetime as dt
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from canary import cache, scratch, siblings, suite
from canary.cell.cell import Cell, Setup
from canary.cell.environments import Environments
from canary.cell.runner import Runner
from canary.cell.scheduler import Scheduler
from canary.errors import BuildFailed, Conflict, UsageError, WrongPython
from canary.once import Once
from canary.outcome import Outcome
from canary.process import Processes
from canary.project import snapshot
from canary.project.project import Project
from canary.project.settings import Settings
from canary.resolve import indexes, pythons
from canary.resolve.builds import Builds, Terms
from canary.resolve.fitting import Fitting
from canary.resolve.folders import FolderResolver, Folders
from canary.resolve.pythons import Python
from canary.resolve.resolver import Request, Resolution, name_of
from canary.resolve.sources import Sources
from canary.resolve.uv import Uv
from canary.store import Store
from canary.subject import Subject, Subjects

if TYPE_CHECKING:
    from canary.resolve.releases import Releases

S = TypeVar("S")
T = TypeVar("T")
# How old a file must be before it meets a key, if no hash in the lock names it.
COOLDOWN = dt.timedelta(days=7)


@dataclass(frozen=True)
class Trial:
    """A request, the cell that it led to, and that cell's outcome."""

    request: Request
    cell: Cell
    outcome: Outcome
    # The builds that failed on the way, and gave way to releases with a wheel.
    unbuilt: tuple[BuildFailed, ...] = ()


def preferring_wheels(
    request: Request,
    work: Callable[[Request], T],
    insist: Callable[[BuildFailed], bool] = lambda _: False,
) -> tuple[T, tuple[BuildFailed, ...]]:
    """Do `work`, and whenever a package does not build, again with only its wheels allowed."""
    unbuilt: list[BuildFailed] = []
    while True:
        try:
            return work(request), tuple(unbuilt)
        except BuildFailed as error:
            if not error.package or error.package in request.wheels_only or insist(error):
                raise
            unbuilt.append(error)
            request = replace(request, wheels_only=(*request.wheels_only, error.package))
        except Conflict:
            if not unbuilt:
                raise
            raise unbuilt[-1] from None


class Engine:
    def __init__(self, project: Project, folder: Path) -> None:
        settings = project.configuration.settings()
        self.project = project
        self.started = dt.datetime.now(dt.UTC)
        self.jobs = settings.jobs
        # Past this, a wider search saves hardly a round.
        self.search_width = min(self.jobs, 7)
        self.store = Store(project.folder)
        self.records = self.store.new_run()
        self.processes = Processes(scratch.marker(folder))
        locks = [Path(project.flags["lock"])] if "lock" in project.flags else []
        self.uv = Uv(indexes.discover(project.folder, locks), self.processes, folder)
        self._report = (project.folder / settings.json).resolve() if settings.json else None
        folders = Folders(self.uv, skip=self._report)
        self.resolver = FolderResolver(self.uv, folders, parallel=2 * self.jobs)
        sources = Sources(self.uv, lambda: self.releases)
        self._builds = Builds(self.uv, self.resolver, sources, folders)
        self.subjects = Subjects(self.uv, self.resolver, folders, self._builds)
        self._environments = Environments(self.uv, self.store, self.jobs)
        self.runner = Runner(self._environments, self.processes, self.store, folder)
        self.cells = Scheduler(self.runner, self.store, self.records, self.jobs)
        self._helpers = ThreadPoolExecutor(4)
        self._releases: Once[Releases] = Once()
        self._pythons: Once[Python] = Once()
        self._snapshots: Once[snapshot.Snapshot] = Once()

    @property
    def releases(self) -> "Releases":
        from canary.resolve.releases import Releases  # Slow to import, and `pinned` needs none.

        return self._releases.get(None, lambda: Releases(self.uv.indexes, self.processes))

    def python(self, request: str) -> Python:
        """The interpreter for a version, a specifier or a path."""

        def find() -> Python:
            if "/" in request or os.sep in request:
                return pythons.describe(str(self.project.folder / os.path.expanduser(request)))
            return pythons.find(request, self.uv)

        return self._pythons.get(request, find)

    def subject(
        self, source: Path | str, python_request: str | None, settings: Settings
    ) -> tuple[Subject, Python]:
        """With no request, the tool's own interpreter serves, if the subject supports it."""
        python = self.python(python_request or sys.executable)
        try:
            return self.subjects.get(source, python, settings), python
        except WrongPython as error:
            if python_request:
                raise
            return self.subject(source, error.requires, settings)

    def setup(
        self, subject: Subject, python: Python, settings: Settings, tests: Path, *, live: bool
    ) -> Setup:
        """What it takes to run the tests in the folder `tests` against `subject`."""
        copy = self._snapshots.get(
            (tests, settings.include),
            lambda: snapshot.take_with_workspace(
                tests, self.uv.new_folder(), include=settings.include, skip=self._report
            ),
        )
        found = suite.discover(tests, copy, subject, python, settings, self.resolver)
        needed = [self.subjects.built(r, python, subject) for r in found.requirements]
        # Test requirements may name the subject for its extras. They must not choose its version.
        own = [r for r in needed if canonicalize_name(r.name) == subject.name]
        test_extras = tuple(sorted({extra for r in own for extra in r.extras}))
        others = [str(r) for r in needed if r not in own]
        others += [f"{subject.name}[{','.join(test_extras)}]"] if test_extras else []
        nearby = self._siblings(subject, python, settings, tests, needed)
        local = set(map(name_of, nearby.built))
        direct = subject.dependencies(python)
        indexed = (name for name, r in direct.items() if not r.url and name not in local)
        upstreams = tuple(map(name_of, settings.upstream)) or tuple(sorted(indexed))
        # An address in the settings is as much a choice as a version on the command line.
        located = [line for line in settings.with_ if Requirement(line).url]
        return Setup(
            *(subject, python, copy, settings, tuple(others), upstreams, test_extras, live),
            siblings=nearby,
            suite=found,
            chosen=tuple(map(name_of, (*self.project.flags.get("with", ()), *located))),
            has_live_lane=bool(self.project.configuration.settings("live").secrets),
        )

    def _siblings(
        self,
        subject: Subject,
        python: Python,
        settings: Settings,
        tests: Path,
        needed: list[Requirement],
    ) -> siblings.Siblings:
        def is_published(wanted: Requirement) -> bool:
            releases = self.releases.of(canonicalize_name(wanted.name), settings.as_of)
            return any(wanted.specifier.filter(r.version for r in releases if not r.yanked))

        return siblings.choose(tests, subject, needed, python, self.subjects, is_published)

    def resolve(self, setup: Setup, request: Request) -> Resolution:
        request = replace(request, constraints=(*request.constraints, *setup.siblings.built))
        if request.as_of:
            request = replace(request, undated=(*request.undated, setup.subject.name))
        subject, tests = setup.subject.requirement, setup.test_requirements
        fitting = Fitting(
            self.resolver, setup.python, subject, tests, setup.chosen, setup.unbounded
        )
        return fitting.resolve(request)

    def cell(self, setup: Setup, request: Request) -> Cell:
        """Resolve, and build what has no wheel."""
        resolution = self.resolve(setup, request)
        terms = Terms(setup.python, Request(as_of=request.as_of), setup.settings.no_cache)
        if setup.live:
            # No lock names build requirements, and keyless cells can write to the cache.
            as_of = min(filter(None, (request.as_of, self.started - COOLDOWN)))
            terms = Terms(setup.python, Request(as_of=as_of), afresh=True)
        try:
            return Cell(setup, self._builds.complete(resolution, terms, setup.subject.name))
        except BuildFailed as error:
            error.only_for_tests = error.package not in resolution.for_users
            raise

    def attempt(
        self, setup: Setup, request: Request, *, as_users: bool = False, resumable: bool = False
    ) -> Trial:
        """Resolve and run. A release that does not build gives way to one with a wheel.

        With `as_users` it does not, because an installer has no such fallback.
        """

        def work(request: Request) -> Trial:
            cell = self.cell(setup, request)
            return Trial(request, cell, self.cells.run(cell, resumable=resumable))

        def insist(error: BuildFailed) -> bool:
            # The sdists of a past date meet today's compilers, which says nothing about that date.
            matters = not request.as_of or error.package in setup.upstreams
            return as_users and matters and not error.only_for_tests

        trial, unbuilt = preferring_wheels(request, work, insist)
        if refused := self._refused_by_python(trial):
            request = replace(trial.request, constraints=(*trial.request.constraints, *refused))
            trial = self.attempt(setup, request, as_users=as_users, resumable=resumable)
        return replace(trial, unbuilt=(*unbuilt, *trial.unbuilt))

    def _refused_by_python(self, trial: Trial) -> list[str]:
        """Constraints against releases that pip would not have taken, unless they were named."""
        named = {*trial.request.constraints, *trial.cell.setup.test_requirements}
        packages = filter(None, map(trial.cell.resolution.package, trial.outcome.unsupported))
        python, constraints = trial.cell.setup.python, []
        for package in (p for p in packages if not p.url and p.pin not in named):
            others = (str(r.version) for r in self.releases.of(package.name) if r.refuses(python))
            constraints.append(
                package.name + ",".join(f"!={v}" for v in (package.version, *others))
            )
        return constraints

    @contextlib.contextmanager
    def workers(self) -> Iterator[ThreadPoolExecutor]:
        # More than `jobs`, so that cells resolve while others run.
        pool = ThreadPoolExecutor(4 * self.jobs + 4)
        try:
            yield pool
        except (KeyboardInterrupt, UsageError):
            self.processes.stop()
            raise
        finally:
            pool.shutdown(cancel_futures=True)

    def meanwhile(self, work: Callable[[], object]) -> None:
        """Start early on work that is done once. Whoever needs it gets its result or error."""
        self._helpers.submit(work)

    def expect_listings(self, names: Iterable[str]) -> None:
        def fetch() -> None:
            # Importing the index client would slow the way to the subject's build.
            self.uv.has_begun.wait(0.3)
            releases = self.releases
            for name in names:
                releases.of(name)

        self.meanwhile(fetch)

    def expect_cells(self, python: Python) -> None:
        """While the index answers, there is time to inspect the last run's environments."""
        self.meanwhile(lambda: self._environments.get_ready(python))

    def close(self) -> None:
        self.processes.stop()
        self._helpers.shutdown(cancel_futures=True)
        self._environments.close()

    def each(self, work: Callable[[S], T], items: Iterable[S]) -> list[T]:
        with self.workers() as pool:
            return list(pool.map(work, items))


@contextlib.contextmanager
def started(project: Project) -> Iterator[Engine]:
    limit, base = cache.limit(), scratch.base()
    with scratch.folder_in(base) as folder, ThreadPoolExecutor(1) as cleaner:
        cleaner.submit(scratch.clear_abandoned, base)
        engine = Engine(project, folder)
        with scratch.using(engine.records):
            with contextlib.closing(engine):
                yield engine
            cache.shrink(engine.store.folder, limit)
