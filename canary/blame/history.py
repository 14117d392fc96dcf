"""Going back in time, in growing steps, to dependencies with which failing tests do better."""

import datetime as dt
from collections.abc import Iterator
from dataclasses import replace

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from canary.cell.trials import Trials
from canary.model.cell import Setup
from canary.model.evidence import Trial
from canary.model.pins import Request, name_of
from canary.packages.catalog import Catalog

# Counted from the newest upload among the pins, so that the first step undoes that one alone.
_DAYS_BACK = (0, 30, 120, 480, 1920, 7680)


def _nearest(catalog: Catalog, setup: Setup, red: Trial, when: dt.datetime) -> dict[str, str]:
    """Choose each package's wheel of that time, or the oldest one that the project allows."""
    asked = [
        *setup.subject.dependencies(setup.python, setup.test_extras).values(),
        *map(Requirement, setup.test_requirements),
    ]
    chosen = {}
    for name in red.pins.keys() & dict(red.cell.resolution.pins).keys():
        bounds = SpecifierSet(",".join(str(r.specifier) for r in asked if name_of(str(r)) == name))
        allowed = [
            release
            for release in catalog.releases.of(name)
            if release.version in bounds
            and not (release.yanked or release.version.is_prerelease)
            and release.has_wheel(setup.python)
        ]
        known = [release for release in allowed if (release.uploaded or when) <= when]
        if nearest := known[-1:] or allowed[:1]:
            chosen[name] = str(nearest[0].version)
    return chosen


def earlier(trials: Trials, red: Trial, selection: tuple[str, ...]) -> Iterator[tuple[str, Trial]]:
    """Run the tests with ever older dependencies. Yield each date that brought other pins."""
    setup = replace(red.cell.setup, selection=selection)
    packages = [p for p in red.cell.resolution.packages if p.name in red.pins]
    newest = max((package.uploaded for package in packages if package.uploaded), default=None)
    if newest is None:
        return
    # Old sdists are slow to build, and seldom build at all.
    wheels = tuple(
        package.name
        for package in packages
        if not package.url
        and (release := trials.catalog.releases.find(package.name, package.version))
        and release.has_wheel(setup.python)
    )
    seen = [red.pins]
    for days in _DAYS_BACK:
        when = newest - dt.timedelta(days=days, seconds=1)
        trial = trials.attempt(setup, Request(as_of=when, wheels_only=wheels), resumable=True)
        if not trial.outcome.was_installed:  # Some floor is younger than the date.
            prefer = tuple(sorted(_nearest(trials.catalog, setup, red, when).items()))
            request = Request(prefer=prefer, as_of=red.request.as_of, at_once=True)
            trial = trials.attempt(setup, request, resumable=True)
        if trial.outcome.was_installed and not trial.outcome.doubts and trial.pins not in seen:
            seen.append(trial.pins)
            yield f"{when:%Y-%m-%d}", trial
