"""Going back in time, in growing steps, to dependencies with which failing tests do better."""

import datetime as dt
from collections.abc import Iterator
from dataclasses import replace

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from canary.cell.trials import Trials
from canary.model.cell import Setup
from canary.model.evidence import Trial
from canary.model.outcome import Outcome
from canary.model.pins import Request, name_of
from canary.packages.catalog import Catalog

# Counted from the newest upload among the pins, so that the first step undoes that one alone.
_DAYS_BACK = (0, 30, 120, 480, 960, 1920, 7680)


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


def _requests(catalog: Catalog, red: Trial, when: dt.datetime) -> Iterator[Request]:
    """Yield ways to go back to a date, the truest first."""
    setup, resolution = red.cell.setup, red.cell.resolution
    # Old sdists are slow to build, and seldom build at all.
    wheels = tuple(
        name
        for name, version in resolution.pins
        if name in red.pins
        and (release := catalog.releases.find(name, version))
        and release.has_wheel(setup.python)
    )
    yield Request(as_of=when, wheels_only=wheels)
    # Some floor may be younger than the date, or the tests' tools of that time too old to run.
    nearest = _nearest(catalog, setup, red, when)
    for_users = {name: version for name, version in nearest.items() if name in resolution.for_users}
    for pins in (nearest, {**dict(resolution.pins), **for_users}):
        yield Request(prefer=tuple(sorted(pins.items())), as_of=red.request.as_of, at_once=True)


def _is_telling(outcome: Outcome, red: Outcome) -> bool:
    """Whether tests ran, or were kept from it in the same places as today."""
    is_alike = {f.test for f in outcome.failures} == {f.test for f in red.failures}
    return outcome.was_installed and not outcome.doubts and (outcome.ran_tests or is_alike)


def earlier(trials: Trials, red: Trial, selection: tuple[str, ...]) -> Iterator[tuple[str, Trial]]:
    """Run the tests with ever older dependencies. Yield each date that brought other pins."""
    setup = replace(red.cell.setup, selection=selection)
    packages = [p for p in red.cell.resolution.packages if p.name in red.pins]
    newest = max((package.uploaded for package in packages if package.uploaded), default=None)
    if newest is None:
        return
    seen = [red.pins]
    for days in _DAYS_BACK:
        when = newest - dt.timedelta(days=days, seconds=1)
        for request in _requests(trials.catalog, red, when):
            trial = trials.attempt(setup, request, resumable=True)
            if trial.outcome.was_installed and not trial.outcome.doubts and trial.pins not in seen:
                seen.append(trial.pins)
                yield f"{when:%Y-%m-%d}", trial
            if _is_telling(trial.outcome, red.outcome):
                break
