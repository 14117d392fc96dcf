"""Causes that the maintainer has acknowledged. They excuse their own failures and no others."""

import contextlib
import datetime as dt
import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from canary._util import threads
from canary._util.errors import NotApplicable, Uninstallable
from canary.cell.trials import Trials
from canary.config.settings import Known
from canary.evaluate.result import CellResult
from canary.evaluate.retries import settle
from canary.lanes.fresh import fresh_choice
from canary.model import sameness, verdict
from canary.model.evidence import Trial
from canary.model.findings import Code, Finding, Light
from canary.model.outcome import COMMAND, Failure, Outcome
from canary.model.report import Cause, Verdict
from canary.model.sameness import signature
from canary.search.prober import Prober
from canary.search.span import Span


@dataclass(frozen=True)
class _Edge:
    """Where an entry's versions begin: the release inside them, and its neighbour outside."""

    entry: Known
    inside: str
    outside: str
    steps: int


def _edge(trials: Trials, red: CellResult, entry: Known) -> _Edge:
    current = Version(red.trial.cell.resolution.versions[entry.package])
    versions = [
        release.version
        for release in trials.catalog.releases.of(entry.package)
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


def _said(outcome: Outcome, failure: Failure, versions: Iterable[str]) -> list[str]:
    """A command is one test, so anything in its output may be a further failure."""
    log = (
        Path(outcome.folder, "log.txt").read_text("utf-8", "replace")
        if failure.test == COMMAND
        else ""
    )
    cleaned = re.sub(r"\S*[/\\]canary-[0-9a-f]{8}\S*", "<cell>", log)
    return sameness.lines_of(cleaned or outcome.messages.get(failure.test, failure.error), versions)


def _difference(trials: Trials, red: CellResult, failure: Failure, edge: Trial) -> str | None:
    """The first thing that a failure says, and did not say at the first of the known versions."""
    outcome = red.judgement.outcome
    versions = {*outcome.installed.values(), *edge.outcome.installed.values()}
    said, known = (_said(run, failure, versions) for run in (outcome, edge.outcome))
    if not sameness.news(said, known):
        return None
    again = _said(trials.again(edge, 1), failure, versions)
    return next(iter(sameness.news(said, known, again)), None)


def _reaching_users(trials: Trials, red: CellResult, edge: _Edge) -> Iterator[Finding]:
    setup, entry = red.choice.setup, edge.entry
    got = None
    with contextlib.suppress(Uninstallable):
        got = trials.catalog.resolve(setup, fresh_choice(setup).request).for_users.get(
            entry.package
        )
    bound = setup.subject.dependencies(setup.python).get(entry.package)
    if got and SpecifierSet(entry.versions).contains(got, prereleases=True):
        message = f"users still get {entry.package} {got}, which is known to break {setup.subject}"
    elif bound and bound.specifier.contains(edge.inside, prereleases=True):
        message = f"users can still get {entry.package} {edge.inside}, as {bound} admits it"
    else:
        return
    yield Finding(Code.KNOWN_REACHES_USERS, f"{message}. Exclude {entry.versions}.", entry.package)


def _excuse(trials: Trials, red: CellResult, entries: list[Known]) -> CellResult:
    setup = red.choice.setup
    edges = sorted((_edge(trials, red, entry) for entry in entries), key=lambda edge: edge.steps)
    holds = {edge.entry.package: edge.outside for edge in edges}

    prober = Prober(trials, Span(red.trial), setup, lambda outcome: outcome.passed)

    def run(pins: dict[str, str], near: Trial) -> Trial:
        trial = prober.near({**holds, **pins}, near)
        trial.outcome.demand_installed()
        return trial

    away = [{}, *({edge.entry.package: edge.outside} for edge in edges)]
    held, *outsides = threads.each(lambda pins: run(pins, red.trial), away)
    # What a hold dragged back stays there, or its breaks would count as the known package's.
    insides = threads.each(
        lambda pair: run({pair[0].entry.package: pair[0].inside}, pair[1]),
        zip(edges, outsides, strict=True),
    )
    excusing: dict[tuple[str, str, str | None], list[Trial]] = defaultdict(list)
    causes = []
    for edge, outside, inside in zip(edges, outsides, insides, strict=True):
        failures = verdict.judge([inside.outcome], held.outcome, setup.settings).failures
        for failure in (failure for failure in failures if not failure.in_control):
            excusing[_gist(failure)].append(inside)
        failures = verdict.judge([inside.outcome], outside.outcome, setup.settings).failures
        if broken := verdict.regressions(failures, inside.outcome, outside.outcome):
            red = red.finding(*_reaching_users(trials, red, edge))
            first = next(iter(broken.values()))
            causes.append(
                Cause(
                    package=edge.entry.package,
                    last_good=edge.outside,
                    first_bad=edge.inside,
                    tests=tuple(broken),
                    error=first.error,
                    where=first.where,
                    lanes=(red.choice.lane.name,),
                    known=f"{edge.entry.reason} (until {edge.entry.expires})",
                )
            )

    red = replace(red, known=tuple(causes))
    excused = set()
    for failure in red.judgement.failures:
        news = [_difference(trials, red, failure, edge) for edge in excusing[_gist(failure)]]
        if None in news:
            excused.add(failure)
        elif news:
            red = red.noting(f"known does not cover {failure.test}, which now says: {news[0]}")
    left = tuple(failure for failure in red.judgement.failures if failure not in excused)
    if {failure.test for failure in left} - {failure.test for failure in held.outcome.failures}:
        return replace(red, judgement=replace(red.judgement, failures=left))
    # A known failure, say on import, may hide a new one.
    behind = settle(trials, held, red.control_outcome)
    if behind.verdict.light is not Light.GREEN:
        versions = ", ".join(" ".join(pin) for pin in holds.items())
        note = f"ran with {versions}, to see what the known failures hide"
        return replace(red, trial=held, judgement=behind).noting(note)
    result = red.judgement.verdict if left else Verdict.KNOWN
    return replace(red, judgement=replace(red.judgement, verdict=result, failures=left))


def acknowledge(trials: Trials, red: CellResult) -> CellResult:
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
        return _excuse(trials, red, entries) if entries else red
    except (NotApplicable, Uninstallable) as error:
        return red.noting(f"known could not be checked: {error}")
