"""Gather a project's documents and the releases to hold them against, for `canary api check`."""

import datetime as dt
import re
import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from packaging.requirements import Requirement

from canary._util import threads
from canary._util.errors import Obstacle, UsageError
from canary.api import documents, fetching, options
from canary.api.audit import Audit, audit
from canary.api.documents import Document
from canary.api.fetching import Fetcher
from canary.api.library import Api
from canary.model.pins import name_of
from canary.packages.distribution import Distribution
from canary.project.project import is_buildable


def dependencies(
    fetcher: Fetcher, subject: Distribution, extras: Iterable[str] = ()
) -> list[Requirement]:
    settings = fetcher.project.configuration.settings("latest")
    chosen = subject.extras if settings.all_extras else (*settings.extras, *extras)
    described = replace(subject.as_subject(), declared=tuple(map(str, subject.requirements)))
    return list(described.dependencies(fetcher.catalog.python(sys.executable), chosen).values())


def reach_beyond(found: Iterable[Document], subject: Distribution | None) -> bool:
    """Say whether any imports more than the subject and the standard library."""
    text = b"\n".join(document.content for document in found).decode(errors="replace")
    lines = re.findall(r"\bfrom (\w[\w.]*) import|(?m:^[\W]*)import ([\w., ]+)", text)
    named = (part.split()[:1] for line in lines for part in "".join(line).split(","))
    imported = {path.partition(".")[0] for paths in named for path in paths}
    own = Api(subject) if subject else Api()
    return bool(imported - sys.stdlib_module_names - (own.top_level - own.namespaces))


def fetch_all(
    fetcher: Fetcher, wanted: Iterable[str], as_of: dt.datetime | None
) -> tuple[list[Distribution], list[str]]:
    """Return the distributions that could be had, and why the others could not."""

    def fetch(requirement: str) -> Distribution | str:
        try:
            return fetching.of_requirement(fetcher, requirement, as_of)
        except (Obstacle, UsageError) as error:
            return f"not checked against {name_of(requirement)}: {error}"

    results = threads.each(fetch, wanted)
    return [r for r in results if not isinstance(r, str)], [
        r for r in results if isinstance(r, str)
    ]


def _family(name: str) -> str:
    return name.partition("-")[0]


class _Check:
    def __init__(self, fetcher: Fetcher, against: Sequence[str]) -> None:
        self._fetcher, self._against = fetcher, against
        project = fetcher.project
        self._settings = project.configuration.settings("latest")
        self._options = options.load(project)
        self._problems: list[str] = []
        # A folder of scripts needs no subject, if it is told what to check against.
        has_subject = self._settings.subject or is_buildable(project.folder)
        is_told = against or self._settings.upstream
        self._source = project.subject(self._settings) if has_subject or not is_told else None

    def audit(self, paths: Sequence[Path], *, examples: bool) -> Audit:
        folder, exclude = self._fetcher.project.folder, self._options.exclude
        roots = paths or [folder / path for path in self._options.paths] or [folder]
        if not paths and isinstance(self._source, Path) and not self._source.is_relative_to(folder):
            roots = [*roots, self._source]
        files = documents.select(folder, (root.resolve() for root in roots), exclude)
        subject = self._subject()
        found = [documents.read(file, folder, subject) for file in files]
        if subject and isinstance(self._source, str) and not paths:
            found += documents.shipped(subject, exclude)
        found = [document for document in found if not (examples and document.is_source)]

        extras = Requirement(self._source).extras if isinstance(self._source, str) else ()
        direct = dependencies(self._fetcher, subject, extras) if subject else []
        newest = [
            str(requirement) if requirement.url else requirement.name for requirement in direct
        ]
        upstreams = threads.each(self._named, self._against)
        if not upstreams and (self._options.rules or reach_beyond(found, subject)):
            upstreams = self._fetched(self._settings.upstream or newest)
        # Distributions of one family may share a package, each bringing a part of it.
        names = {upstream.name for upstream in upstreams}
        families = {_family(name) for name in (*names, subject.name if subject else "")}
        kin = (r for r in direct if r.name not in names and _family(r.name) in families)
        context = self._fetched(map(str, kin))
        return audit(
            found, subject, upstreams, self._options, context=context, problems=self._problems
        )

    def _subject(self) -> Distribution | None:
        if isinstance(self._source, str):
            return fetching.of_requirement(self._fetcher, self._source, self._settings.as_of)
        try:
            return fetching.of_checkout(self._fetcher, self._source) if self._source else None
        except Obstacle as error:
            self._problems.append(f"not checked against the project's own API: {error}")
            return None

    def _named(self, text: str) -> Distribution:
        """Fetch what the user names. A bare name is a requirement, even beside such a folder."""
        if re.fullmatch(r"[A-Za-z][\w-]*[A-Za-z\d]", text):
            return fetching.of_requirement(self._fetcher, text, self._settings.as_of)
        return fetching.of_operand(self._fetcher, text)

    def _fetched(self, wanted: Iterable[str]) -> list[Distribution]:
        fetched, missed = fetch_all(self._fetcher, wanted, self._settings.as_of)
        self._problems += missed
        return fetched


def check_project(
    fetcher: Fetcher, paths: Sequence[Path], against: Sequence[str], *, examples: bool
) -> Audit:
    return _Check(fetcher, against).audit(paths, examples=examples)
