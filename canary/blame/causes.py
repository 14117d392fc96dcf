"""Blame for a whole run: one inquiry per red cell, within one time budget."""

import itertools
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace

from canary._util import threads
from canary._util.errors import Interrupted, Trouble
from canary._util.words import listed
from canary.blame import changes, parties
from canary.blame.cell import search_for
from canary.blame.commits.search import CommitSearch
from canary.blame.found import Blame
from canary.blame.further import FurtherSearch
from canary.cell.trials import Trials
from canary.config.settings import Settings
from canary.evaluate.result import CellResult
from canary.model.report import PYTHON, Remark, Report
from canary.project.project import Project
from canary.search.boundary import Probe, in_words
from canary.search.culprits import Move


def teller(say: Callable[[str], None]) -> Callable[[Move, Probe | None], None]:
    """Reports each probe once, although searches ask for some again."""
    told: set[object] = set()
    lock = threading.Lock()

    def tell(move: Move, probe: Probe | None) -> None:
        identity = frozenset((probe.pins if probe else move.fixed).items())
        with lock:
            is_news = identity not in told
            told.add(identity)
        if is_news and move.fixed:
            what = listed([" ".join(pin) for pin in move.fixed.items()], 3)
            say(f"{what}: {in_words(probe)}")

    return tell


def _add_commits(
    found: Blame, settings: Settings, say: Callable[[str], None], ran_out: str
) -> bool:
    """Go on from each cause to its commit. The result is whether the time sufficed."""
    is_complete, causes = True, []
    for cause in found.causes:
        why = None
        if proof := found.proofs.get(cause.identity):
            search = CommitSearch(proof, dict(settings.repository).get(cause.package), say)
            try:
                threads.check()
                commit = search.conduct()
                links = (commit.url, *cause.links) if commit.url else cause.links
                cause = replace(cause, commit=commit, links=links)
            except Interrupted:
                is_complete, why = False, ran_out + search.progress()
            except Exception as error:  # Whatever goes wrong here, the cause stands.
                why = str(error) or repr(error)
        elif not cause.known and cause.package != PYTHON:
            why = "commits are searched only for a test that fails, and not for an install"
        if why:
            message = f"no commit is named for {cause.package} {cause.first_bad}: {why}"
            found.notes.append(Remark(cause.lanes[0], message))
        causes.append(cause)
    found.causes = tuple(causes)
    return is_complete


def blame(
    project: Project,
    trials: Trials,
    report: Report,
    red: Sequence[CellResult],
    say: Callable[[str], None],
) -> Report:
    found = Blame(report.causes)
    settings = project.configuration.settings()
    ran_out = f"the {settings.blame_budget:g} s of blame-budget ran out"

    def remark(line: str) -> None:
        say(f"blame: {line}")

    tell, is_complete = teller(remark), True
    with threads.limited_to(settings.blame_budget):
        # The cells' own controls come first, as they are the likeliest to lead to a cause.
        for search, result in itertools.product((search_for, FurtherSearch), red):
            if not (inquiry := search(project, trials, result, found, tell)):
                continue
            try:
                inquiry.conduct()
            except Interrupted:
                is_complete = False
                inquiry.cut_short(ran_out)
            except (Trouble, OSError) as error:
                is_complete = False
                found.notes.append(Remark(result.choice.lane.name, f"blame stopped: {error}"))
        parties.name_others(found)
        if settings.commits:
            is_complete &= _add_commits(found, settings, remark, ran_out)
    if is_complete:
        trials.scheduler.forget_probes()
    return replace(
        report,
        causes=changes.with_changes(trials.catalog.releases, found.causes),
        leads=tuple(found.leads),
        unsteady=tuple(dict.fromkeys(found.unsteady)),
        remedies=tuple(dict.fromkeys(found.remedies)),
        notes=(*report.notes, *dict.fromkeys(found.notes)),
        runs=trials.scheduler.runs,
    )
