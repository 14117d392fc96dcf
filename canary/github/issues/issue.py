"""An issue that an earlier run opened, and whether tonight's trouble is the same."""

import datetime as dt
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

from packaging.version import Version

from canary.github.issues.record import EVERY_TEST, Place, Record, RecordedCause, Topic
from canary.github.issues.symptoms import Symptom
from canary.model import attribution
from canary.model.ids import enclosing, with_enclosing
from canary.model.outcome import SESSION


class IssueState(IntEnum):
    """Of two issues that fit, the one that comes first here is meant."""

    # Closed as not planned, or as a duplicate.
    DISMISSED = 0
    OPEN = 1
    CLOSED = 2


def is_same_break(one: RecordedCause, other: RecordedCause, *, share_tests: bool) -> bool:
    """Compare two breaks. A backport moves the good end, and a missing Python the bad one."""
    if one.package != other.package:
        return False
    good, bad, other_good, other_bad = map(Version, (*one[1:], *other[1:]))
    if (good < bad) != (other_good < other_bad):
        return False
    (low, high), (other_low, other_high) = sorted((good, bad)), sorted((other_good, other_bad))
    return bad == other_bad or (share_tests and max(low, other_low) < min(high, other_high))


@dataclass(frozen=True)
class Issue:
    number: int
    title: str
    body: str
    standing: IssueState
    record: Record
    closed: dt.datetime | None = None
    locked: bool = False

    @cached_property
    def _tests(self) -> set[str]:
        return set(self.record.tests)

    @cached_property
    def _wholes(self) -> set[str]:
        return with_enclosing(self.record.tests)

    def is_about(self, test: str) -> bool:
        around = {EVERY_TEST, *enclosing(test)} - {SESSION}
        return test in self._wholes or not self._tests.isdisjoint(around)

    def covers(self, symptom: Symptom) -> bool:
        """Tell whether a symptom that nothing is blamed for tonight has been reported here."""
        record, cell = self.record, symptom.cell
        topic = Topic.FAILURES if record.topic is Topic.CAUSE else record.topic
        topic = Topic.UNINSTALLABLE if record.is_about_install else topic
        if topic is not symptom.topic or (record.resolved and self.standing is not IssueState.OPEN):
            return False
        if topic is Topic.FAILURES:
            if record.boundary and not (cell and attribution.is_past(cell, *record.boundary)):
                return False
            if record.is_as_before(symptom.failure):
                return False
            return symptom.kind in record.kinds and self.is_about(symptom.failure.test)
        if self.standing is IssueState.DISMISSED:
            # Only what the maintainer saw was waved away.
            return symptom.kind in record.kinds and (not cell or Place.of(cell) in record.places)
        return True
