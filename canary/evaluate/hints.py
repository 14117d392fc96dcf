"""Telling the user what was chosen for them, and which of those choices may be behind a failure."""

import os
import re
from collections.abc import Iterator

from canary._util.words import listed
from canary.model.cell import Setup
from canary.model.findings import Light
from canary.model.pins import name_of
from canary.model.report import CellReport, Verdict
from canary.project import snapshot, workspace
from canary.project.discovery import DEV_NAMES, Offer
from canary.project.project import Project


def choices(project: Project, setup: Setup) -> Iterator[str]:
    folder, lock = setup.subject.folder, project.lock(setup.settings)
    built = f"built from {os.path.relpath(folder, project.folder)}" if folder else "as published"
    if folder == project.folder:
        built = "built from the project"
    needs = ", ".join(setup.suite.sources) or "none found"
    locked = os.path.relpath(lock, project.folder) if lock else "none found"
    yield f"subject: {setup.subject}, {built}; test requirements: {needs}; lock: {locked}"
    if variables := [f"{name}={value}" for name, value in setup.suite.variables]:
        yield f"set as in the project's own test environment: {listed(variables)}"
    if setup.suite.paths:
        yield f"unless it is given a path, pytest gets {listed(list(setup.suite.paths))}"
    if folder and (marked := [path.name for path in snapshot.marked(folder)]):
        yield (
            f"the byte order mark of {listed(marked)} was left out of the copy. "
            "Remove it: pytest and most build backends refuse it."
        )
    if names := list(map(name_of, setup.siblings.unpublished)):
        yield (
            f"built from the checkout, as no index has a release that fits: {listed(names)}. "
            f"Users cannot install {setup.subject.name} from an index until then."
        )
    if names := list(map(name_of, setup.siblings.for_tests)):
        yield f"built from the checkout for the tests: {listed(names)}"


def hints(project: Project, setup: Setup, cell: CellReport) -> Iterator[str]:
    if cell.status is Light.RED and cell.failures:
        yield from _about_failures(project, setup, cell)
    if 10 * cell.counts.get("skipped", 0) > sum(cell.counts.values()):
        yield from _about_skips(setup, cell)
    if setup.suite.other_runner and (cell.failures or cell.verdict is Verdict.NOTHING_RAN):
        yield (
            f"pytest ran, where the project has {setup.suite.other_runner}. "
            "If the tests need that, give it as `command`, with its packages in `groups` or `with`."
        )
    root = workspace.around(project.folder).root
    if cell.verdict is Verdict.NOTHING_RAN and root != project.folder and (root / "tests").is_dir():
        member = project.folder.relative_to(root).as_posix()
        yield f"the workspace has tests at its root. To use them, run there with --subject {member}"


def _about_skips(setup: Setup, cell: CellReport) -> Iterator[str]:
    offered = Offer.of(setup.subject, setup.python).extras
    absent = [extra for extra, names in offered.items() if set(names) - cell.packages.keys()]
    if absent := [extra for extra in absent if extra not in (*DEV_NAMES, "doc", "docs")]:
        yield (
            f"many tests were skipped, and these extras were not installed: {listed(absent)}. "
            "Name those that the tests need in `extras`."
        )


def _about_failures(project: Project, setup: Setup, cell: CellReport) -> Iterator[str]:
    if withheld := snapshot.withheld(project.folder, setup.project):
        yield (
            f"tracked, but left out of the copy as such files may hold keys: {listed(withheld)}. "
            f'If the tests need one, include = ["{withheld[0]}"] brings it.'
        )
    errors = " ".join(failure.error for failure in cell.failures)
    offer = Offer.of(setup.subject, setup.python)
    for module in sorted(set(re.findall(r"No module named '(\w+)'", errors))):
        if extra := offer.supplying(module):
            yield f'{module} comes with an extra. If the tests need it, set extras = ["{extra}"].'
