"""From a lane's name to its plan, with mistyped packages and versions caught on the way."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from canary.cell.cell import Setup
from canary.engine import Engine, preferring_wheels
from canary.errors import Conflict, UsageError, suggest
from canary.findings import Code, Finding
from canary.lanes import locked, published, ranged
from canary.lanes.plan import Plan
from canary.resolve.resolver import name_of
from canary.words import listed

_LANES: dict[str, Callable[[Engine, Setup], Plan]] = {
    "pinned": locked.pinned,
    "fresh": ranged.fresh,
    "latest": ranged.latest,
    "lowest": ranged.lowest,
    "matrix": ranged.matrix,
    "published": published.published,
    "live": locked.live,
}


def check_exists(engine: Engine, key: str, text: str) -> None:
    """Refuse a requirement that the user typed and that no release meets."""
    wanted = Requirement(text)
    if wanted.url:
        return
    versions = [release.version for release in engine.releases.of(canonicalize_name(wanted.name))]
    if not versions:
        raise UsageError(f"{key}: the index has no package {wanted.name!r}. Check its spelling.")
    if not any(wanted.specifier.contains(version, prereleases=True) for version in versions):
        newest = listed([str(version) for version in reversed(versions)])
        raise UsageError(f"{key}: no release matches {text!r}. {wanted.name} has {newest}.")


def _present_upstreams(engine: Engine, setup: Setup) -> tuple[str, ...]:
    """A named upstream may be an indirect dependency, or one that this Python does without."""
    direct = setup.subject.dependencies(setup.python)
    if all(name in direct for name in setup.upstreams):
        return setup.upstreams
    request = ranged.fresh_choice(setup).request
    installed = preferring_wheels(request, lambda r: engine.resolve(setup, r))[0].versions
    for name in set(setup.upstreams) - installed.keys():
        for extra in setup.subject.offered_extras:
            if name in setup.subject.dependencies(setup.python, [extra]):
                raise UsageError(f'upstream: {name} comes with an extra. Set extras = ["{extra}"].')
        if name not in map(name_of, setup.subject.declared):
            fix = suggest(name, installed.keys() - {setup.subject.name})
            raise UsageError(f"upstream: {setup.subject} does not depend on {name!r}. {fix}")
    return tuple(name for name in setup.upstreams if name in installed)


def set_up(engine: Engine, lane: str, python_request: str | None) -> Setup:
    settings = engine.project.configuration.settings(lane)
    source = engine.project.subject(settings)
    if lane in ranged.FOLLOWING_FRESH:
        engine.expect_listings(map(name_of, settings.upstream))
    try:
        subject, python = engine.subject(source, python_request, settings)
    except Conflict:
        if not isinstance(source, Path):
            check_exists(engine, "subject", source)
        raise
    if subject.name in map(name_of, settings.upstream):
        raise UsageError(f"upstream: {subject.name} is the subject. Name one of its dependencies.")
    return engine.setup(subject, python, settings, engine.project.folder, live=lane == "live")


def plan(engine: Engine, lane: str, setup: Setup) -> Plan:
    if lane in ranged.FOLLOWING_FRESH:
        engine.meanwhile(lambda: engine.resolve(setup, ranged.fresh_choice(setup).request))
    engine.expect_cells(setup.python)
    present = _present_upstreams(engine, setup)
    planned = _LANES[lane](engine, replace(setup, upstreams=present))
    for name in (name for name in setup.upstreams if name not in present):
        message = f"{setup.subject} does not use {name} on Python {setup.python.minor} here"
        if lane == "latest":
            planned.findings.append(Finding(Code.UPSTREAM_NOT_REACHED, message, name))
        else:
            planned.notes.append(message)
    return planned
