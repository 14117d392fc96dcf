"""Failures, grouped by error and put into words."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from canary._util.words import counted, listed, shortened
from canary.model.outcome import Failure, Kind, Shift
from canary.model.report import Report, Sighting
from canary.model.sameness import signature
from canary.views import cells

_SHIFTS = {
    Shift.EARLIER: "it got further in {}, which fails with",
    Shift.FURTHER: "it gets further than in {}, which fails with",
    Shift.NO_ACCESS: "it lacks a key or the network, and {} fails with",
    Shift.OTHER: "{} fails with another error",
}


@dataclass(frozen=True)
class ErrorGroup:
    sightings: tuple[Sighting, ...]

    @property
    def first(self) -> Failure:
        return self.sightings[0].failure

    @property
    def error(self) -> str:
        return ("deprecation: " if self.first.kind is Kind.DEPRECATION else "") + self.first.error

    @property
    def tests(self) -> list[str]:
        return list(dict.fromkeys(failure.test for _, failure in self.sightings))

    @property
    def places(self) -> list[str]:
        return list(dict.fromkeys(failure.where for _, failure in self.sightings if failure.where))

    @property
    def comparison(self) -> str:
        controls = listed(sorted({cell.control for cell, _ in self.sightings if cell.control}))
        shared = {failure.in_control for _, failure in self.sightings}
        if self.first.shift:
            how = _SHIFTS[self.first.shift].format(f"the control ({controls})")
            return f"{how}: {shortened(self.first.control_error or '')}"
        if shared == {True}:
            if any(cell.is_own_control for cell, _ in self.sightings):
                return f"the control ({controls}) has the same pins, and shows nothing"
            return f"already failing in the control ({controls}): no later release is to blame"
        if shared == {False}:
            return f"new since the control ({controls})"
        if shared == {None}:
            return "did not run in the control" if controls else "no control to compare with"
        new = {failure.test for _, failure in self.sightings if failure.in_control is False}
        return f"{len(new)} new since the control ({controls})"


def grouped(seen: Iterable[Sighting]) -> list[ErrorGroup]:
    """Group by error: new ones before those that the control shares, common before rare."""
    groups = defaultdict(list)
    for sighting in seen:
        failure = sighting.failure
        is_old = bool(failure.in_control) and failure.shift is not Shift.EARLIER
        groups[is_old, failure.shift, failure.kind, signature(failure.error)].append(sighting)
    in_order = sorted(groups, key=lambda key: (key[0], -len(groups[key])))
    return [ErrorGroup(tuple(groups[key])) for key in in_order]


def details(report: Report, group: ErrorGroup) -> Iterator[str]:
    with_python = cells.has_pythons(report)
    names = dict.fromkeys(cells.name(cell, with_python=with_python) for cell, _ in group.sightings)
    if group.places:
        yield f"at {listed(group.places, 3)}"
    yield f"{counted(len(group.tests), 'test')}: {listed(group.tests, 2)}"
    yield f"in {listed(list(names), 4)}; {group.comparison}"
    if group.first.kind is Kind.LOST:
        yield "If these are meant not to run here, list them in may-skip."
