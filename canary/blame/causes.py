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
from canary.blame.found import Blame
from canary.blame.further import FurtherSearch
from canary.cell.trials import Trials
from canary.evaluate.result import CellResult
from canary.model.report import Remark, Report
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


def blame(
    project: Project,
    trials: Trials,
    report: Report,
    red: Sequence[CellResult],
    say: Callable[[str], None],
) -> Report:
    found = Blame(report.causes)
    budget = project.configuration.settings().blame_budget
    tell, is_complete = teller(lambda line: say(f"blame: {line}")), True
    with threads.limited_to(budget):
        # The cells' own controls come first, as they are the likeliest to lead to a cause.
        for search, result in itertools.product((search_for, FurtherSearch), red):
            if not (inquiry := search(project, trials, result, found, tell)):
                continue
            try:
                inquiry.conduct()
            except Interrupted:
                is_complete = False
                inquiry.cut_short(f"the {budget:g} s of blame-budget ran out")
            except (Trouble, OSError) as error:
                is_complete = False
                found.notes.append(Remark(result.choice.lane.name, f"blame stopped: {error}"))
        parties.name_others(found)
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
