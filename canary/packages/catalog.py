"""Offer what the indexes and local folders hold: releases, subjects, and pins for a request."""

import contextlib
import datetime as dt
import importlib
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from canary._util import cache, processes, scratch, threads
from canary._util.errors import BuildFailed, Conflict, WrongPython
from canary._util.threads import Once
from canary.config.settings import Settings
from canary.model.cell import Cell, Setup
from canary.model.pins import Package, Request, Resolution
from canary.model.python import Python
from canary.model.subject import Subject
from canary.packages.builds import Builds, Terms, date_for_subject
from canary.packages.folders import FolderResolver, Folders
from canary.packages.subjects import Subjects
from canary.project.project import Project
from canary.resolve import indexes, pythons
from canary.resolve.fitting import Fitting
from canary.resolve.indexes import Indexes
from canary.resolve.uv import Uv

T = TypeVar("T")
# How old a file must be before it meets a key, if no hash in the lock names it.
COOLDOWN = dt.timedelta(days=7)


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


class Catalog:
    def __init__(self, indexes: Indexes, folder: Path, jobs: int) -> None:
        self.started = dt.datetime.now(dt.UTC)
        self.scratch = folder
        self.uv = Uv(indexes, folder)
        self.folders = Folders(self.uv)
        self.resolver = FolderResolver(self.uv, self.folders, parallel=2 * jobs)
        self.releases = self.resolver.releases
        self.builds = Builds(self.uv, self.resolver, self.folders)
        self.subjects = Subjects(self.uv, self.resolver, self.folders, self.builds)
        self._pythons: Once[Python] = Once()

    def python(self, request: str) -> Python:
        """Find the interpreter for a version, a specifier or a path."""
        return self._pythons.get(request, lambda: pythons.find(request, self.uv))

    def subject(
        self, source: Path | str, python_request: str | None, settings: Settings
    ) -> tuple[Subject, Python]:
        """Get the subject and its Python, by default the tool's own if the subject supports it."""
        python = self.python(python_request or sys.executable)
        try:
            return self.subjects.get(source, python, settings), python
        except WrongPython as error:
            if python_request:
                raise
            return self.subject(source, error.requires, settings)

    def resolve(self, setup: Setup, request: Request) -> Resolution:
        request = replace(request, constraints=(*request.constraints, *setup.siblings.built))
        if request.as_of:
            request = replace(request, undated=(*request.undated, setup.subject.name))
        return Fitting(self.resolver, setup).resolve(request)

    def resolve_buildable(self, setup: Setup, request: Request) -> Resolution:
        """Resolve, passing over releases whose metadata does not build."""
        return preferring_wheels(request, partial(self.resolve, setup))[0]

    def terms(self, setup: Setup, request: Request, package: Package) -> Terms:
        """Say how to build a package of a cell."""
        as_of = request.as_of
        if package.name == setup.subject.name:
            # A cell and its control share one build of the subject, so the run's date counts.
            as_of = date_for_subject(package, setup.settings.as_of)
        elif setup.live:
            # No lock names build requirements, and keyless cells can write to the cache.
            as_of = min(filter(None, (as_of, self.started - COOLDOWN)))
        tools = Request(as_of=as_of, constraints=request.build_constraints)
        return Terms(setup.python, tools, afresh=setup.live or setup.settings.no_cache)

    def cell(self, setup: Setup, request: Request) -> Cell:
        """Resolve, and build what has no wheel."""
        resolution, terms = self.resolve(setup, request), partial(self.terms, setup, request)
        try:
            return Cell(setup, self.builds.complete(resolution, terms))
        except BuildFailed as error:
            raise error.restated(only_for_tests=error.package not in resolution.for_users) from None

    def expect_listings(self, names: Iterable[str]) -> None:
        def fetch() -> None:
            # Importing the index client would slow the way to the subject's build.
            self.uv.has_begun.wait(0.3)
            importlib.import_module("requests")
            for name in names:
                self.releases.of(name)

        threads.meanwhile(fetch)


@contextlib.contextmanager
def open_catalog(project: Project) -> Iterator[Catalog]:
    """Open the project's indexes for one command, and clear up after it."""
    limit, base, jobs = cache.limit(), scratch.base(), project.configuration.settings().jobs
    began = time.time()
    locks = [Path(project.flags["lock"])] if "lock" in project.flags else []
    with (
        scratch.folder_in(base) as folder,
        processes.marked(scratch.marker(folder)),
        threads.scope(jobs),
    ):
        threads.meanwhile(lambda: scratch.clear_abandoned(base))
        yield Catalog(indexes.discover(project.folder, locks), folder, jobs)
    cache.shrink(cache.location(), limit, since=began)
