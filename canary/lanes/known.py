"""Causes that the maintainer has acknowledged. They excuse their own failures and no others."""

import datetime as dt
import itertools
from dataclasses import dataclass, replace

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from canary import verdict
from canary.engine import Engine, Trial
from canary.errors import NotApplicable, Uninstallable
from canary.findings import Light
from canary.lanes.examination import Examination, settle
from canary.lanes.requests import pinning
from canary.outcome import Failure, signature
from canary.project.settings import Known
from canary.report import Cause, Verdict


@dataclass(frozen=True)
class _Edge:
    """Where an entry's versions begin: the release inside them, and its neighbour outside."""

    entry: Known
    inside: str
    outside: str
    steps: int


def _edge(engine: Engine, red: Examination, entry: Known) -> _Edge:
    current = Version(red.trial.cell.resolution.versions[entry.package])
    versions = [
        release.version
        for release in engine.releases.of(entry.package)
        if not release.version.is_prerelease and not release.refuses(red.choice.setup.python)
    ]
    below = [version for version in reversed(versions) if version < current]
    for away in (below, [version for version in versions if version > current]):
        inside = [current, *itertools.takewhile(SpecifierSet(entry.versions).contains, away)]
        if len(inside) <= len(away):
            return _Edge(entry, str(inside[-1]), str(away[len(inside) - 1]), len(inside))
    raise NotApplicable(f"every release of {entry.package} matches {entry.versions}")


def _gist(failure: Failure) -> tuple[str, str, str | None]:
    return failure.test, signature(failure.error), failure.where


def _excuse(engine: Engine, red: Examination, entries: list[Known]) -> Examination:
    setup = red.choice.setup
    edges = sorted((_edge(engine, red, entry) for entry in entries), key=lambda edge: edge.steps)
    holds = {edge.entry.package: edge.outside for edge in edges}

    def run(pins: dict[str, str], near: Trial) -> Trial:
        request = replace(red.trial.request, prefer=near.cell.resolution.pins)
        return engine.attempt(setup, pinning(setup, request, {**holds, **pins}))

    away = [{}, *({edge.entry.package: edge.outside} for edge in edges)]
    held, *outsides = engine.each(lambda pins: run(pins, red.trial), away)
    # What a hold dragged back stays there, or its breaks would count as the known package's.
    insides = engine.each(
        lambda pair: run({pair[0].entry.package: pair[0].inside}, pair[1]),
        zip(edges, outsides, strict=True),
    )
    excused: set[tuple[str, str, str | None]] = set()
    causes = []
    for edge, outside, inside in zip(edges, outsides, insides, strict=True):
        failures = verdict.judge([inside.outcome], held.outcome, setup.settings).failures
        excused.update(_gist(failure) for failure in failures if not failure.in_control)
        failures = verdict.judge([inside.outcome], outside.outcome, setup.settings).failures
        if broken := verdict.regressions(failures, inside.outcome, outside.outcome):
            first = next(iter(broken.values()))
            causes.append(
                Cause(
                    package=edge.entry.package,
                    last_good=edge.outside,
                    first_bad=edge.inside,
                    tests=tuple(broken),
                    error=first.error,
                    where=first.where,
                    lanes=(red.choice.lane,),
                    known=f"{edge.entry.reason} (until {edge.entry.expires})",
                )
            )

    red = replace(red, known=tuple(causes))
    left = tuple(failure for failure in red.judgement.failures if _gist(failure) not in excused)
    if {failure.test for failure in left} - {failure.test for failure in held.outcome.failures}:
        return replace(red, judgement=replace(red.judgement, failures=left))
    # A known failure, say on import, may hide a new one.
    behind = settle(engine, held, red.control)
    if behind.verdict.light is not Light.GREEN:
        versions = ", ".join(" ".join(pin) for pin in holds.items())
        note = f"ran with {versions}, to see what the known failures hide"
        return replace(red, trial=held, judgement=behind).noting(note)
    result = red.judgement.verdict if left else Verdict.KNOWN
    return replace(red, judgement=replace(red.judgement, verdict=result, failures=left))


def acknowledge(engine: Engine, red: Examination) -> Examination:
    """Excuse a failure if it goes away outside the known versions and is the same at their edge."""
    installed, entries = red.trial.cell.resolution.versions, []
    for entry in red.choice.setup.settings.known:
        version = installed.get(entry.package)
        if version is None or not SpecifierSet(entry.versions).contains(version, prereleases=True):
            continue
        if entry.expires < dt.datetime.now(dt.UTC).date():
            red = red.noting(f"known: {entry.package}{entry.versions} expired on {entry.expires}")
        else:
            entries.append(entry)
    try:
        return _excuse(engine, red, entries) if entries else red
    except (NotApplicable, Uninstallable) as error:
        return red.noting(f"known could not be checked: {error}")
