"""Sorting a report's symptoms into alerts, each with the issue that it already has."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from canary import attribution
from canary.notify import symptoms
from canary.notify.issue import Issue, Standing, is_same_break
from canary.notify.record import Boundary, Topic
from canary.notify.symptoms import Symptom
from canary.report import Cause, Report


@dataclass(frozen=True)
class Alert:
    topic: Topic
    symptoms: tuple[Symptom, ...]
    cause: Cause | None = None
    issue: Issue | None = None

    @property
    def tests(self) -> tuple[str, ...]:
        return self.cause.tests if self.cause else tuple(s.failure.test for s in self.symptoms)


def _breaks(report: Report) -> list[Alert]:
    """One alert for each break, although two Pythons may see its ends differently."""
    found: list[Alert] = []
    for cause in sorted(report.causes, key=lambda cause: bool(cause.known)):
        seen = tuple(symptoms.of_failures(attribution.explained(report, cause)))
        for place, alert in enumerate(found):
            assert alert.cause
            ends = Boundary(*alert.cause.identity), Boundary(*cause.identity)
            if is_same_break(*ends, share_tests=not set(alert.tests).isdisjoint(cause.tests)):
                joined = replace(alert.cause, tests=tuple(dict.fromkeys(alert.tests + cause.tests)))
                found[place] = Alert(Topic.CAUSE, alert.symptoms + seen, joined)
                break
        else:
            found.append(Alert(Topic.CAUSE, seen, cause))
    return found


def _issue_of(alert: Alert, issues: Sequence[Issue]) -> Issue | None:
    assert alert.cause
    for issue in issues:
        if boundary := issue.record.boundary:
            shared = any(map(issue.is_about, alert.tests))
            if is_same_break(boundary, Boundary(*alert.cause.identity), share_tests=shared):
                return issue
    return None


def _awaiting_blame(alert: Alert, issues: Sequence[Issue]) -> Issue | None:
    """An issue from a night on which the search did not get as far as this cause."""
    unblamed = (i for i in issues if i.record.topic is Topic.FAILURES)
    return next((issue for issue in unblamed if any(map(issue.covers, alert.symptoms))), None)


def alerts(report: Report, issues: Sequence[Issue]) -> Iterator[Alert]:
    free = sorted(issues, key=lambda issue: (issue.standing, -issue.number))
    claimed: dict[int, list[Symptom]] = defaultdict(list)
    new: dict[Topic, list[Symptom]] = defaultdict(list)
    for symptom in symptoms.unblamed(report):
        issue = next((issue for issue in free if issue.covers(symptom)), None)
        (claimed[issue.number] if issue else new[symptom.topic]).append(symptom)
    for alert in _breaks(report):
        spare = [i for i in free if i.number not in claimed and i.standing is Standing.OPEN]
        if issue := _issue_of(alert, free) or _awaiting_blame(alert, spare):
            free.remove(issue)
            more = claimed.pop(issue.number, [])
            yield replace(alert, symptoms=(*alert.symptoms, *more), issue=issue)
        else:
            yield alert
    for issue in free:
        if issue.number in claimed:
            yield Alert(issue.record.topic, tuple(claimed[issue.number]), issue=issue)
    yield from (Alert(topic, tuple(found)) for topic, found in new.items())
