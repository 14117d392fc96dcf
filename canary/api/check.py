"""Gather a project's documents and the releases to hold them against, for `canary api check`."""

import datetime as dt
import re
import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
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
    missed = [result for result in results if isinstance(result, str)]
    return [result for result in results if not isinstance(result, str)], missed


def _family(name: str) -> str:
    return name.partition("-")[0]


def _named(fetcher: Fetcher, as_of: dt.datetime | None, text: str) -> Distribution:
    """Fetch what the user names. A bare name is a requirement, even beside such a folder."""
    if re.fullmatch(r"[A-Za-z][\w-]*[A-Za-z\d]", text):
        return fetching.of_requirement(fetcher, text, as_of)
    return fetching.of_operand(fetcher, text)


def _subject(
    fetcher: Fetcher, source: Path | str | None, as_of: dt.datetime | None
) -> tuple[Distribution | None, list[str]]:
    """Return the subject, or why it could not be had."""
    if isinstance(source, str):
        return fetching.of_requirement(fetcher, source, as_of), []
    try:
        return fetching.of_checkout(fetcher, source) if source else None, []
    except Obstacle as error:
        return None, [f"not checked against the project's own API: {error}"]


def check_project(
    fetcher: Fetcher, paths: Sequence[Path], against: Sequence[str], *, examples: bool
) -> Audit:
    """Check `paths`, or else the project, against the named releases, or else the newest."""
    project, folder = fetcher.project, fetcher.project.folder
    settings, chosen = project.configuration.settings("latest"), options.load(project)
    # A folder of scripts needs no subject, if it is told what to check against.
    has_subject = settings.subject or is_buildable(folder)
    is_told = against or settings.upstream
    source = project.subject(settings) if has_subject or not is_told else None

    roots = paths or [folder / path for path in chosen.paths] or [folder]
    if not paths and isinstance(source, Path) and not source.is_relative_to(folder):
        roots = [*roots, source]
    files = documents.select(folder, (root.resolve() for root in roots), chosen.exclude)
    subject, problems = _subject(fetcher, source, settings.as_of)
    found = [documents.read(file, folder, subject) for file in files]
    if subject and isinstance(source, str) and not paths:
        found += documents.shipped(subject, chosen.exclude)
    found = [document for document in found if not (examples and document.is_source)]

    extras = Requirement(source).extras if isinstance(source, str) else ()
    direct = dependencies(fetcher, subject, extras) if subject else []
    upstreams = threads.each(partial(_named, fetcher, settings.as_of), against)
    if not upstreams and (chosen.rules or reach_beyond(found, subject)):
        newest = [str(need) if need.url else need.name for need in direct]
        upstreams, missed = fetch_all(fetcher, settings.upstream or newest, settings.as_of)
        problems += missed

    # Distributions of one family may share a package, each bringing a part of it.
    names = {upstream.name for upstream in upstreams}
    families = {_family(name) for name in (*names, subject.name if subject else "")}
    kin = (r for r in direct if r.name not in names and _family(r.name) in families)
    context, missed = fetch_all(fetcher, map(str, kin), settings.as_of)
    return audit(found, subject, upstreams, chosen, context=context, problems=problems + missed)
