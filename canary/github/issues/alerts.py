"""Sorting a report's symptoms into alerts, each with the issue that it already has."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from canary.github.issues import symptoms
from canary.github.issues.issue import Issue, is_same_break
from canary.github.issues.record import RecordedCause, Topic
from canary.github.issues.symptoms import Symptom
from canary.model.report import Cause, Report


@dataclass(frozen=True)
class Alert:
    topic: Topic
    symptoms: tuple[Symptom, ...]
    cause: Cause | None = None
    issue: Issue | None = None

    @property
    def tests(self) -> tuple[str, ...]:
        if self.topic is Topic.FAILURES:
            return tuple(dict.fromkeys(symptom.failure.test for symptom in self.symptoms))
        return self.cause.tests if self.cause else ()

    @property
    def is_known(self) -> bool:
        return bool(self.cause and self.cause.known)

    @property
    def lacks_blame(self) -> bool:
        """Tonight's report knows less about the cause than its issue does."""
        return self.is_known or (self.topic is Topic.CAUSE and not self.cause)


def _breaks(report: Report) -> list[Alert]:
    """Make one alert for each break, although two Pythons may see its ends differently."""
    found: list[Alert] = []
    for cause in sorted(report.causes, key=lambda cause: bool(cause.known)):
        seen = tuple(symptoms.of_cause(report, cause))
        for place, alert in enumerate(found):
            assert alert.cause
            ends = RecordedCause(*alert.cause.identity), RecordedCause(*cause.identity)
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
            if is_same_break(boundary, RecordedCause(*alert.cause.identity), share_tests=shared):
                return issue
    return None


def alerts(report: Report, issues: Sequence[Issue]) -> Iterator[Alert]:
    free = sorted(issues, key=lambda issue: (issue.standing, -issue.number))
    unmatched = []
    for alert in _breaks(report):
        if issue := _issue_of(alert, free):
            free.remove(issue)
            yield replace(alert, issue=issue)
        else:
            unmatched.append(alert)

    claimed: dict[int, list[Symptom]] = defaultdict(list)
    new: dict[Topic, list[Symptom]] = defaultdict(list)
    for symptom in symptoms.unblamed(report):
        issue = next((issue for issue in free if issue.covers(symptom)), None)
        (claimed[issue.number] if issue else new[symptom.topic]).append(symptom)
    for issue in (issue for issue in free if issue.number in claimed):
        yield Alert(issue.record.topic, tuple(claimed[issue.number]), issue=issue)

    # An issue may be from a night on which the search did not get as far as its cause.
    causeless = (Topic.FAILURES, Topic.UNINSTALLABLE)
    unblamed = [i for i in free if i.record.topic in causeless and i.number not in claimed]
    for alert in unmatched:
        if issue := next((i for i in unblamed if any(map(i.covers, alert.symptoms))), None):
            unblamed.remove(issue)
        yield replace(alert, issue=issue)
    yield from (Alert(topic, tuple(found)) for topic, found in new.items())
