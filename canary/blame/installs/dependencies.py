"""Blame a release of a dependency that conflicts, does not build or does not unpack."""

import datetime as dt
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from canary._util.errors import Uninstallable
from canary._util.words import listed
from canary.blame.installs.case import HORIZON, NO_COMPILER, Bounds, Case
from canary.blame.installs.dependency_lab import DependencyLab
from canary.blame.installs.lab import Attempt, NoCause
from canary.evaluate.controls import Controls
from canary.lanes import fresh
from canary.lanes.lane import Basis
from canary.model.pins import Request, exactly, name_of
from canary.model.report import Cause
from canary.model.requests import admitting, declared, pinning
from canary.project import git
from canary.resolve.uv_output import lacks_compiler
from canary.search.boundary import Boundary, Probe


class Mended(NamedTuple):
    bounds: Bounds
    # The bad end under those bounds, and the good end.
    request: Request
    good: Request


def explain(case: Case, lab: DependencyLab, failed: Attempt) -> Mended | None:
    """Name the releases, and return how to get past them, if anything does."""
    good, is_guess = _good_end(case, lab, failed)
    bad, setup = lab.bad_end(failed, good), case.setup
    findings = lab.search(good, bad, [lab.unbuilt])
    if not findings.culprits:
        lab.check_undisturbed()
        raise NoCause(_yanks(case, good) or "no single release explains it")
    for culprit in findings.culprits:
        _check(case, lab, culprit.boundary, is_guess)

    def amend(cause: Cause) -> Cause:
        pins = {cause.package: cause.first_bad, **cause.together_with, **cause.moved_with}
        command = case.reproduction(exactly(pins.items()), setup.settings.as_of)
        return replace(cause, reproduce=command, others=tuple(_circumstances(case, cause)))

    holds = case.record(lab, findings, bad, amend)

    def under(bounds: Bounds) -> Request:
        others = (line for line in lab.bad.constraints if name_of(line) not in bounds)
        request = replace(
            lab.bad,
            constraints=(*others, *bounds.values()),
            direct=tuple(line for line in lab.bad.direct if name_of(line) not in bounds),
            undated=tuple(name for name in lab.bad.undated if name not in bounds),
        )
        return admitting(setup, request, ((cause.package, cause.last_good) for cause in holds))

    bounds = case.mend(holds, lambda bounds: lab.passes(under(bounds)))
    return Mended(bounds, under(bounds), pinning(setup, Request(), good.pins)) if bounds else None


def _controls(case: Case, error: Uninstallable) -> Iterator[Request]:
    lane = case.choice.lane
    if Basis.FRESH in lane.controls or case.choice.is_chosen:
        yield fresh.fresh_choice(case.setup).request
        lane = fresh.LANE
    for label, request, green in Controls(case.project, case.trials).requests(lane, case.setup):
        if green and green.pins.get(error.package) == error.version:
            changed = (
                f"{error.package} {error.version} installed before ({label}) and no build "
                "requirement explains it, so this machine may have changed"
            )
            raise NoCause(NO_COMPILER if lacks_compiler(error.details) else changed)
        yield request


def _good_end(case: Case, lab: DependencyLab, failed: Attempt) -> tuple[Probe, bool]:
    """Find versions that get past the fault. The flag is set if no control vouches for them."""
    assert failed.error
    given = case.choice.good
    requests = [given[1]] if given else _controls(case, failed.error)
    control = next(filter(None, map(lab.passes, requests)), None)
    if given and not control:
        lab.check_undisturbed()
        raise NoCause(f"{given[0]} does not install either")
    if control and lab.unbuilt in control.pins:
        return control, False
    # A control that does without the package would put the blame on whatever brought it in.
    good = lab.with_earlier_release(failed.error) or control
    if good := good or next(filter(None, map(lab.passes, lab.guesses(failed))), None):
        return good, not control
    lab.check_undisturbed()
    if lacks_compiler(failed.error.details):
        raise NoCause(NO_COMPILER)
    if lab.unbuilt:
        raise NoCause(
            f"{lab.unbuilt} builds here neither in an earlier release nor with earlier build "
            "requirements"
        )
    raise NoCause("no versions were found that install. `canary blame --good` takes some.")


def _yanks(case: Case, good: Probe) -> str:
    releases = {name: case.catalog.releases.find(name, v) for name, v in good.pins.items()}
    gone = [f"{name} {r.version}" for name, r in releases.items() if r and r.yanked]
    return f"it installs with {listed(gone)}, which the index has yanked" if gone else ""


def _check(case: Case, lab: DependencyLab, found: Boundary, is_guess: bool) -> None:
    """Refuse a boundary that is real, and yet no release's fault."""
    name, releases = found.package, case.catalog.releases
    good, bad = (releases.find(name, v) for v in (found.last_good, found.first_bad))
    if good and good.yanked and lab.is_capped_by_another(found.bad, name):
        raise NoCause(_yanks(case, found.good))
    if lacks_compiler(lab.error(found.bad).details):
        # That is a release's doing only where it took a wheel away, or brought the package in.
        version = found.good.pins.get(lab.unbuilt)
        before = releases.find(lab.unbuilt, version) if version else None
        if not (before.has_wheel(case.setup.python) if before else not is_guess):
            raise NoCause(NO_COMPILER)
    born = _own_date(case) if is_guess else None
    if born and bad and bad.uploaded and bad.uploaded < born - HORIZON:
        raise NoCause(
            f"it fails here from {name} {found.first_bad} on, which is years older than "
            f"{case.setup.subject}, so this machine may lack something"
        )


def _own_date(case: Case) -> dt.datetime | None:
    subject = case.setup.subject
    if subject.folder:
        return git.commit_time(subject.folder)
    release = case.catalog.releases.find(subject.name, subject.version)
    return release.uploaded if release else None


def _circumstances(case: Case, cause: Cause) -> Iterator[str]:
    name, setup, python = cause.package, case.setup, case.setup.python
    good, bad = (case.catalog.releases.find(name, v) for v in (cause.last_good, cause.first_bad))
    if bad and (refusal := bad.refuses(python)):
        yield f"{cause.first_bad} {refusal}"
    elif good and bad and good.has_wheel(python) and not bad.has_wheel(python):
        yield (
            f"{cause.last_good} has a wheel for Python {python.minor} on this platform, "
            f"and {cause.first_bad} has none"
        )
    bound = declared(setup, name).specifier
    if not bound.contains(cause.last_good, prereleases=True):
        yield f"{setup.subject} requires {name}{bound}, which rules out {cause.last_good}"
