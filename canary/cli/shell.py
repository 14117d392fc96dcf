"""`canary shell`: a lane's environment, with a shell or a command in it."""

import os
from dataclasses import replace

from packaging.requirements import Requirement

from canary._util.errors import Conflict, UsageError
from canary.cli.parser import Flags
from canary.cli.running import load_project
from canary.evaluate.runs import opened
from canary.lanes import planning
from canary.lanes.lane import Lane, named
from canary.model.cell import Setup
from canary.model.pins import Request, name_of
from canary.model.requests import pinning
from canary.packages.catalog import Catalog, preferring_wheels
from canary.project.project import Project
from canary.project.requirements import exact_version


def _lanes_choice(
    project: Project, catalog: Catalog, lane: Lane, setup: Setup, pins: dict[str, str]
) -> tuple[Setup, Request]:
    """Return what the lane would choose if nothing were pinned."""
    pinned = [line for line in setup.test_requirements if name_of(line) in pins]
    others = tuple(line for line in setup.test_requirements if line not in pinned)
    choices = planning.plan(
        project, catalog, lane, replace(setup, test_requirements=others)
    ).choices
    choices = [choice for choice in choices if choice.varied in pins][-1:] or choices
    if len(choices) != 1:
        raise UsageError(
            f"{lane.name} has {len(choices)} cells. Choose one with --with NAME==VERSION."
        )
    chosen = choices[0].setup
    needed = (*chosen.test_requirements, *pinned)
    return replace(chosen, test_requirements=needed), choices[0].request


def main(flags: Flags) -> int:
    """Run the command, or else the user's shell, and return its exit status."""
    command = flags.get("command", [])
    if command[:1] == ["pytest"] or command[1:3] == ["-m", "pytest"]:
        del flags["command"]  # It needs the tests' requirements, which a command does not get.
    project = load_project({"lanes": ["fresh"], **flags})
    [lane, *others] = map(named, project.configuration.settings().lanes)
    if others or lane.is_live:
        raise UsageError("shell opens one keyless lane, as in `canary shell latest`")
    settings = project.configuration.settings(lane.name)
    with opened(project) as trials:
        catalog = trials.catalog
        setup = planning.set_up(project, catalog, lane, project.pythons(settings)[0])
        # A version given here wins over the lane's choice, and over the subject's bound.
        wanted = [Requirement(text) for text in project.flags.get("with", ())]
        pins = {name_of(str(r)): version for r in wanted if (version := exact_version(r))}
        setup, request = _lanes_choice(project, catalog, lane, setup, pins)
        request = pinning(setup, request, pins)
        for requirement in (r for r in wanted if r.url):
            lifted = (*request.lifted, *setup.unbounded(name_of(str(requirement))))
            request = replace(request, lifted=lifted, direct=(*request.direct, str(requirement)))

        def enter(request: Request) -> int:
            cell = catalog.cell(setup, request)
            default = os.environ.get("SHELL") or os.environ.get("COMSPEC") or "sh"
            try:
                return trials.scheduler.runner.enter(cell, command or [default])
            except FileNotFoundError as error:
                raise UsageError(f"this environment has no {error.filename}") from None

        try:
            return preferring_wheels(request, enter)[0]
        except Conflict:
            for requirement in wanted:
                planning.check_exists(catalog, "--with", str(requirement))
            raise
