"""Notice that a cell did not get the versions it stands for, and say what is in the way."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import Version

from canary._util.errors import Conflict, Obstacle
from canary.lanes.lane import Choice
from canary.model.evidence import Trial
from canary.model.findings import Code, Finding
from canary.model.pins import name_of
from canary.packages.catalog import Catalog


def _holders(refusal: Conflict, name: str, version: str, got: dict[str, str]) -> Iterator[str]:
    """Name the installed packages whose bound on `name` excludes `version`."""
    for holder, bound in {c.holder: c.bound for c in refusal.caps if c.package == name}.items():
        with contextlib.suppress(InvalidSpecifier):
            if holder in got and not SpecifierSet(bound).contains(version, prereleases=True):
                yield f"{holder} {got[holder]} requires {name}{bound}"


def _reason(catalog: Catalog, choice: Choice, trial: Trial, name: str, version: str) -> str:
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
        catalog.resolve(setup, request)
    except Conflict as refusal:
        return " and ".join(_holders(refusal, name, version, got.versions)) or str(refusal)
    except Obstacle as error:
        return str(error)
    return "the other packages would have to be older"


def shortfalls(catalog: Catalog, choice: Choice, trial: Trial) -> Iterator[Finding]:
    """Report each version that the cell did not get, as an open question if the user asked it."""
    got, wanted = trial.cell.resolution, dict(choice.wanted)
    asked = wanted.keys() & set(map(name_of, choice.setup.settings.upstream))

    def finding(name: str, message: str) -> Finding:
        return Finding(Code.VERSION_NOT_TESTED if name in asked else Code.HELD_BACK, message, name)

    unbuilt = {name: error for name, error in trial.unbuilt if name in got.versions}
    for name, error in unbuilt.items():
        yield finding(name, f"{name} {got.versions[name]} was used, as {error}")

    for name, version in wanted.items():
        if name in unbuilt or name not in got.versions:
            continue
        is_lowering = choice.request.lowest
        have, want = Version(Version(got.versions[name]).public), Version(Version(version).public)
        if have > want if is_lowering else have < want:
            reason = _reason(catalog, choice, trial, name, version)
            held = "held up at" if is_lowering else "held back at"
            yield finding(name, f"{name} {version} was not tested; it is {held} {have}: {reason}")

    for name, version in got.for_users.items():
        if got.versions.get(name, version) != version and name not in wanted:
            yield finding(name, f"--with holds {name} at {got.versions[name]}; users get {version}")
