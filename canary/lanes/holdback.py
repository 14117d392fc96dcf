"""Noticing that a cell did not get the versions it stands for, and saying what is in the way."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import replace

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import Version

from canary.engine import Engine, Trial
from canary.errors import Conflict, Obstacle
from canary.lanes.plan import Choice
from canary.report import NOT_TESTED
from canary.resolve.resolver import name_of
from canary.words import listed


def _holders(refusal: str, name: str, version: str, installed: dict[str, str]) -> Iterator[str]:
    """The packages whose bound on `name` excludes `version`, according to uv's explanation."""
    premises = re.sub(r"we can conclude that .*?(\.( |$))", "", refusal)
    pattern = rf"([\w.-]+)\S* depends? on {re.escape(name)}(?:\[\S+\])?([<>=!~]\S+?),?(?= |$)"
    for holder, bound in dict(re.findall(pattern, premises)).items():
        with contextlib.suppress(InvalidSpecifier):
            if holder in installed and not SpecifierSet(bound).contains(version, prereleases=True):
                yield f"{holder} {installed[holder]} requires {name}{bound}"


def _reason(engine: Engine, choice: Choice, trial: Trial, name: str, version: str) -> str:
    """Ask for the version, with nothing else allowed to give way, and pass on the refusal."""
    setup, got = choice.setup, trial.cell.resolution
    if Version(version) > Version(got.versions[name]):
        held = [f"{other}>={Version(v).public}" for other, v in got.pins if other != name]
    else:
        others = (other for other, _ in choice.wanted if other != name and other in got.versions)
        held = [f"{other}<={Version(got.versions[other]).public}" for other in others]
    request = trial.request
    request = replace(request, constraints=(*request.constraints, *held, f"{name}=={version}"))
    try:
        engine.resolve(setup, request)
    except Conflict as refusal:
        return " and ".join(_holders(str(refusal), name, version, got.versions)) or str(refusal)
    except Obstacle as error:
        return str(error)
    return "the other packages would have to be older"


def shortfalls(engine: Engine, choice: Choice, trial: Trial) -> Iterator[tuple[bool, str]]:
    """Messages, each with whether it leaves a question that the user asked unanswered."""
    settings, got = choice.setup.settings, trial.cell.resolution
    named = set(map(name_of, settings.upstream))
    unbuilt = {error.package for error in trial.unbuilt}
    for error in trial.unbuilt:
        if error.package in got.versions:
            yield False, f"{error.package} {got.versions[error.package]} was used, as {error}"

    wanted = dict(choice.wanted)
    for name, version in wanted.items():
        if name in unbuilt or name not in got.versions:
            continue
        is_lowering = choice.request.lowest
        have, want = Version(Version(got.versions[name]).public), Version(Version(version).public)
        if have > want if is_lowering else have < want:
            reason = _reason(engine, choice, trial, name, version)
            held = "held up at" if is_lowering else "held back at"
            yield name in named, f"{name} {version} {NOT_TESTED} it is {held} {have}: {reason}"

    # `with` is the user's own way to choose a version.
    chosen = {*map(name_of, settings.with_)}
    moved = [
        name
        for name, version in got.for_users.items()
        if got.versions.get(name, version) != version and name not in wanted
    ]
    for name in moved[:3]:
        version = got.for_users[name]
        yield (
            name in named - chosen,
            f"the test requirements hold {name} at {got.versions[name]}, where users get "
            f"{version}: {_reason(engine, choice, trial, name, version)}",
        )
    if rest := moved[3:]:
        yield bool(named.intersection(rest) - chosen), f"they also hold back {listed(rest)}"
