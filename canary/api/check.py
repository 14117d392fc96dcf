"""`canary api check`: gather a project's documents and the releases to hold them against."""

import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from packaging.requirements import Requirement

from canary.api import documents, fetching, options, rules
from canary.api.audit import Audit, audit
from canary.api.diff import requirements_of
from canary.api.distribution import Distribution
from canary.engine import Engine
from canary.errors import Obstacle, UsageError
from canary.project.project import is_buildable
from canary.resolve.resolver import name_of
from canary.subject import Subject


def _dependencies(engine: Engine, subject: Distribution, extras: Iterable[str]) -> list[str]:
    """Without their bounds."""
    settings = engine.project.configuration.settings("latest")
    offered = tuple(map(name_of, subject.metadata.get("provides_extra", ())))
    declared = tuple(map(str, requirements_of(subject)))
    described = Subject(subject.name, subject.version, None, "", "", offered, declared=declared)
    chosen = offered if settings.all_extras else (*settings.extras, *extras)
    direct = described.dependencies(engine.python(sys.executable), chosen)
    return [f"{name} @ {found.url}" if found.url else name for name, found in direct.items()]


def fetch_all(engine: Engine, wanted: Iterable[str]) -> tuple[list[Distribution], list[str]]:
    """The distributions that could be had, and why the others could not."""

    def fetch(requirement: str) -> Distribution | str:
        try:
            return fetching.of_requirement(engine, requirement)
        except (Obstacle, UsageError) as error:
            return f"not checked against {name_of(requirement)}: {error}"

    results = engine.each(fetch, wanted)
    return [r for r in results if not isinstance(r, str)], [
        r for r in results if isinstance(r, str)
    ]


def _family(name: str) -> str:
    return name.partition("-")[0]


def _named(engine: Engine, text: str) -> Distribution:
    """A bare name is a requirement here, even beside a folder of that name."""
    is_name = re.fullmatch(r"[\w-]+", text)
    return fetching.of_requirement(engine, text) if is_name else fetching.of_operand(engine, text)


def check_project(
    engine: Engine, paths: Sequence[Path], against: Sequence[str], *, examples: bool
) -> Audit:
    project = engine.project
    settings, chosen = project.configuration.settings("latest"), options.load(project)
    rules.validate(chosen.rules)
    roots = [*paths] or [project.folder / path for path in chosen.paths] or [project.folder]
    files = documents.select(project.folder, (root.resolve() for root in roots), chosen.exclude)

    subject, direct, problems = None, [], []
    source = None
    if settings.subject or is_buildable(project.folder) or not (against or settings.upstream):
        source = project.subject(settings)
    if isinstance(source, str):
        subject = fetching.of_requirement(engine, source)
    elif source:
        try:
            subject = fetching.of_checkout(engine, source)
        except Obstacle as error:
            problems.append(f"not checked against the project's own API: {error}")
    if subject:
        direct = _dependencies(
            engine, subject, Requirement(source).extras if isinstance(source, str) else ()
        )

    if isinstance(source, Path) and not source.is_relative_to(project.folder) and not paths:
        files += documents.select(source, [source], chosen.exclude)
    found = [documents.read(file, project.folder, subject) for file in files]
    if subject and isinstance(source, str) and not paths:
        found += documents.shipped(subject, chosen.exclude)
    found = [document for document in found if not (examples and document.is_source)]

    upstreams = engine.each(lambda text: _named(engine, text), against)
    if found and not against:
        upstreams, missed = fetch_all(engine, settings.upstream or direct)
        problems += missed
    # Distributions of one family may share a package, each bringing a part of it.
    names = {upstream.name for upstream in upstreams}
    others = (line for line in direct if name_of(line) not in names)
    kin = [line for line in others if _family(name_of(line)) in map(_family, names)]
    context, missed = fetch_all(engine, kin)
    return audit(found, subject, upstreams, chosen, context=context, problems=problems + missed)
