"""Requests that more than one lane or search makes."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from packaging.requirements import Requirement
from packaging.version import Version

from canary.model.cell import Setup
from canary.model.pins import Request, exactly, name_of


def declared(setup: Setup, name: str) -> Requirement:
    return setup.subject.dependencies(setup.python).get(name) or Requirement(name)


def admitting(setup: Setup, request: Request, pins: Iterable[tuple[str, str]]) -> Request:
    """`request`, with neither the subject's bounds nor being a pre-release in the way of `pins`."""
    bounds = setup.subject.dependencies(setup.python)
    lifted, prereleases = list(request.lifted), list(request.prereleases)
    for name, version in pins:
        if name in bounds and not bounds[name].specifier.contains(version, prereleases=True):
            lifted += setup.unbounded(name)
        if Version(version).is_prerelease:
            prereleases.append(name)
    return replace(
        request, lifted=tuple(dict.fromkeys(lifted)), prereleases=tuple(dict.fromkeys(prereleases))
    )


def pinning(setup: Setup, request: Request, pins: Mapping[str, str]) -> Request:
    """`request` with exactly these versions, whatever it said about their packages."""
    others = replace(
        request,
        constraints=tuple(line for line in request.constraints if name_of(line) not in pins),
        direct=tuple(line for line in request.direct if name_of(line) not in pins),
        undated=(*request.undated, *pins) if request.as_of else (),
    )
    others = replace(others, constraints=(*others.constraints, *exactly(pins.items())))
    return admitting(setup, others, pins.items())
