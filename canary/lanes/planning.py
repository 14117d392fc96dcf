"""From a lane's name to its plan, with mistyped packages and versions caught on the way."""

from dataclasses import replace
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from canary._util import threads
from canary._util.errors import Conflict, UsageError, suggest
from canary._util.words import listed
from canary.lanes.fresh import fresh_choice
from canary.lanes.lane import Basis, Lane, Plan
from canary.model.cell import Setup
from canary.model.findings import Code, Finding
from canary.model.pins import name_of
from canary.packages.catalog import Catalog
from canary.packages.setups import prepare
from canary.project.project import Project


def check_exists(catalog: Catalog, key: str, text: str) -> None:
    """Refuse a requirement that the user typed and that no release meets."""
    wanted = Requirement(text)
    if wanted.url:
        return
    versions = [release.version for release in catalog.releases.of(canonicalize_name(wanted.name))]
    if not versions:
        raise UsageError(f"{key}: the index has no package {wanted.name!r}. Check its spelling.")
    if not any(wanted.specifier.contains(version, prereleases=True) for version in versions):
        newest = listed([str(version) for version in reversed(versions)])
        raise UsageError(f"{key}: no release matches {text!r}. {wanted.name} has {newest}.")


def _present_upstreams(catalog: Catalog, setup: Setup) -> tuple[str, ...]:
    """Return the upstreams that get installed on this Python, directly or not."""
    direct = setup.subject.dependencies(setup.python)
    if all(name in direct for name in setup.upstreams):
        return setup.upstreams
    installed = catalog.resolve_buildable(setup, fresh_choice(setup).request).versions
    for name in set(setup.upstreams) - installed.keys():
        for extra in setup.subject.offered_extras:
            if name in setup.subject.dependencies(setup.python, [extra]):
                raise UsageError(f'upstream: {name} comes with an extra. Set extras = ["{extra}"].')
        if name not in map(name_of, setup.subject.declared):
            fix = suggest(name, installed.keys() - {setup.subject.name})
            raise UsageError(f"upstream: {setup.subject} does not depend on {name!r}. {fix}")
    return tuple(name for name in setup.upstreams if name in installed)


def set_up(project: Project, catalog: Catalog, lane: Lane, python_request: str | None) -> Setup:
    settings = project.configuration.settings(lane.name)
    source = project.subject(settings)
    if Basis.FRESH in lane.controls:
        catalog.expect_listings(map(name_of, settings.upstream))
    try:
        subject, python = catalog.subject(source, python_request, settings)
    except Conflict:
        if not isinstance(source, Path):
            check_exists(catalog, "subject", source)
        raise
    if subject.name in map(name_of, settings.upstream):
        raise UsageError(f"upstream: {subject.name} is the subject. Name one of its dependencies.")
    # An address in the settings is as much a choice as a version on the command line.
    located = (line for line in settings.with_ if Requirement(line).url)
    return replace(
        prepare(catalog, subject, python, settings, project.folder, live=lane.is_live),
        chosen=tuple(map(name_of, (*project.flags.get("with", ()), *located))),
        has_live_lane=bool(project.configuration.settings("live").secrets),
    )


def plan(project: Project, catalog: Catalog, lane: Lane, setup: Setup) -> Plan:
    if Basis.FRESH in lane.controls:
        threads.meanwhile(lambda: catalog.resolve(setup, fresh_choice(setup).request))
    present = _present_upstreams(catalog, setup)
    planned = lane.plan(project, catalog, replace(setup, upstreams=present))
    for name in (name for name in setup.upstreams if name not in present):
        message = f"{setup.subject} does not use {name} on Python {setup.python.minor} here"
        if lane.needs_upstreams:
            planned.findings.append(Finding(Code.UPSTREAM_NOT_REACHED, message, name))
        else:
            planned.notes.append(message)
    return planned
