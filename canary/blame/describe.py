"""What a maintainer wants to know about a cause, besides its name."""

import contextlib
import os
import re
import shlex
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from canary._util.errors import Interrupted, Obstacle, Uninstallable
from canary._util.words import without_credentials
from canary.api import explaining, fetching
from canary.blame import later
from canary.blame.one_test import OneTest
from canary.config.settings import Settings
from canary.lanes.fresh import fresh_choice
from canary.lanes.lane import Lane
from canary.model.cell import Cell, Setup
from canary.model.pins import Resolution
from canary.model.report import Cause, Change
from canary.model.requests import pinning
from canary.packages.catalog import Catalog
from canary.project.project import Project
from canary.search.boundary import Boundary
from canary.search.culprits import Culprit
from canary.search.suspects import source_of

_LINK_LABELS = ("change|release|history|news", "repo|source|code|github", "home")


def _links(lab: OneTest, package: str, version: str) -> tuple[str, ...]:
    """The changelog and the repository, or failing those the home page."""
    try:
        urls = lab.trials.catalog.subjects.get(
            f"{package}=={version}", lab.setup.python, Settings()
        ).urls
    except Obstacle:
        return ()
    web = [(label, url) for label, url in urls if re.fullmatch(r"https?://\S+", url)]
    found = [next((u for label, u in web if re.search(p, label, re.I)), "") for p in _LINK_LABELS]
    return tuple(dict.fromkeys(filter(None, found[:2]))) or tuple(filter(None, found[2:]))


def _api_changes(lab: OneTest, cause: Cause) -> tuple[str, ...]:
    """A nicety: whatever goes wrong here, the cause stands."""
    setup = lab.setup
    try:
        if not explaining.may_point_at_api(cause.error):
            return ()
        old, new = (
            fetching.of_subject(
                lab.trials.catalog.subjects.get(f"{cause.package}=={v}", setup.python, Settings())
            )
            for v in (cause.last_good, cause.first_bad)
        )
        return explaining.explain(old, new, cause.error, source_of(cause.where, setup))
    except Interrupted:
        raise
    except Exception:
        return ()


def _pins(resolution: Resolution) -> set[str]:
    return {package.pin for package in resolution.packages}


def _telling_pins(catalog: Catalog, setup: Setup, wanted: Resolution) -> list[str]:
    """What has to be said to get `wanted` in place of a fresh install."""
    fresh = fresh_choice(setup).request
    differing = [p for p in wanted.packages if p.name != setup.subject.name]
    with contextlib.suppress(Uninstallable):
        usual = catalog.resolve(setup, fresh)
        differing = [p for p in differing if p.pin not in _pins(usual)]
        # Packages that the others bring along mostly need no mention.
        changed = {p.name: p.version for p in differing if p.name in usual.versions and not p.url}
        if _pins(catalog.resolve(setup, pinning(setup, fresh, changed))) == _pins(wanted):
            differing = [p for p in differing if p.name in changed]
    return [package.pin for package in differing]


def shell_command(
    project: Project, setup: Setup, lane: Lane, pins: Iterable[str], command: Iterable[str]
) -> str:
    """Spell a call of `canary shell` that works on any machine."""
    flags, settings, as_of = project.flags, setup.settings, setup.settings.as_of
    words = ["canary", "shell", lane.name if lane.has_own_subject else "fresh"]
    if project.folder != Path.cwd():
        words += ["--project", _nearby(project.folder)]
    if "subject" in flags:
        words += [
            "--subject",
            _nearby(setup.subject.folder) if setup.subject.folder else flags["subject"],
        ]
    if settings.python:
        words += ["--python", setup.python.minor]
    if as_of:
        is_whole_day = f"{as_of:%H%M%S}" == "235959"
        words += ["--as-of", f"{as_of:%Y-%m-%d}" if is_whole_day else f"{as_of:%Y-%m-%dT%H:%M:%SZ}"]
    for requirement in dict.fromkeys((*flags.get("with", ()), *pins)):
        words += ["--with", requirement]
    return without_credentials(shlex.join([*words, "--", *command]))


def reproduction(project: Project, catalog: Catalog, lane: Lane, cell: Cell, test: str) -> str:
    setup = cell.setup
    command = setup.settings.command or ["pytest", *([test] if setup.selection else [])]
    pins = _telling_pins(catalog, setup, cell.resolution)
    return shell_command(project, setup, lane, pins, command)


def _nearby(folder: Path) -> str:
    return (
        f".{os.sep}{folder.relative_to(Path.cwd())}"
        if folder.is_relative_to(Path.cwd())
        else str(folder)
    )


def outline(lab: OneTest, found: Boundary, tests: tuple[str, ...], lane: str) -> Cause:
    """What the probes have shown already."""
    name, failure = found.package, lab.failure(found.bad)
    trial = lab.trial(found.bad)
    release = trial.cell.resolution.package(name)
    return Cause(
        package=name,
        last_good=found.last_good,
        first_bad=found.first_bad,
        tests=tests,
        error=failure.error,
        where=failure.where,
        lanes=(lane,),
        released=release.uploaded.date() if release and release.uploaded else None,
        untested=found.untested,
        moved_with={
            other: version
            for other, version in found.bad.pins.items()
            if other != name and found.good.pins.get(other) != version
            # A new dependency matters only if the failure points at it.
            if other in found.good.pins or other in found.bad.suspects
        },
        changes=tuple(Change(p.pins[name], lab.failure(p).error) for p in found.changes),
        pins=str(Path(trial.outcome.folder, "pins.txt")),
    )


def describe(project: Project, lab: OneTest, lane: Lane, culprit: Culprit, cause: Cause) -> Cause:
    found, span = culprit.boundary, lab.span
    name, cell = found.package, lab.trial(found.bad).cell
    releases = (
        lab.trials.catalog.releases.find(name, v) for v in (found.last_good, found.first_bad)
    )
    for_users = {*span.good.cell.resolution.for_users, *span.bad.cell.resolution.for_users}
    with contextlib.suppress(Obstacle):
        cause = later.with_fix(lab, found, cause, project.configuration.settings().as_of)
    return replace(
        cause,
        yanked=tuple(str(release.version) for release in releases if release and release.yanked),
        together_with=dict(culprit.partners),
        test_only=name not in for_users,
        api=_api_changes(lab, cause),
        links=_links(lab, name, found.first_bad),
        reproduce=reproduction(project, lab.trials.catalog, lane, cell, lab.test),
    )
