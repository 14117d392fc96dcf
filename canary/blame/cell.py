"""Choosing how to search for the causes of one red cell."""

from typing import Protocol

from canary.blame.found import Blame
from canary.blame.installs.inquiry import InstallInquiry, is_searchable
from canary.blame.one_test import Tell
from canary.blame.regressions import Inquiry
from canary.cell.trials import Trials
from canary.evaluate.result import CellResult
from canary.project.project import Project


class Search(Protocol):
    def conduct(self) -> None:
        """Add the causes to the run's `Blame`, each as soon as it is confirmed."""

    def cut_short(self, why: str) -> None:
        """Say how far the search got."""


def search_for(
    project: Project, trials: Trials, red: CellResult, blame: Blame, tell: Tell
) -> Search | None:
    if not red.trial.outcome.was_installed:
        return InstallInquiry(project, trials, red, blame, tell) if is_searchable(red) else None
    return Inquiry(project, trials, red, blame, tell) if red.setbacks else None
