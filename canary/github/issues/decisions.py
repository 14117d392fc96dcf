"""Which issues to open, update and close. Nothing here reads or writes anything."""

import datetime as dt
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from canary.github.issues import wording
from canary.github.issues.alerts import Alert, alerts
from canary.github.issues.issue import Issue, IssueState
from canary.github.issues.proof import Recovery, digest
from canary.github.issues.record import (
    FailedRelease,
    Moment,
    Place,
    Record,
    RecordedCause,
    Topic,
    condensed,
    digest_before,
    renamed,
)
from canary.model.report import Report

# Longer than a night and the next, so a nightly run speaks the third time and a weekly the second.
_LONGEST_OUTAGE = dt.timedelta(hours=36)
# An issue has only so much room.
_MOST_KINDS = 100
_MOST_PINS = 500
_MOST_RELEASES = 200


@dataclass(frozen=True)
class Run:
    report: Report
    workflow: str
    url: str | None = None
    # When each of the workflow's runs since its last success began.
    failed_before: tuple[dt.datetime, ...] = ()


class Verb(StrEnum):
    OPEN = "open"
    UPDATE = "update"
    REOPEN = "reopen"
    CLOSE = "close"


@dataclass(frozen=True)
class Action:
    verb: Verb
    issue: Issue | None
    title: str
    body: str
    # GitHub tells nobody of an edit, so an update without a comment is silent.
    comment: str | None = None


def is_late(run: Run, issues: Sequence[Issue]) -> bool:
    return any(issue.record.seen > Moment.of(run.report) for issue in issues)


def _is_worth_opening(alert: Alert, run: Run, issues: Sequence[Issue]) -> bool:
    if alert.cause:
        return not alert.is_known
    if not all(symptom.may_pass for symptom in alert.symptoms):
        return True
    # A red run fails too, but it leaves its time in an issue.
    verdicts = [issue.record.conclusive for issue in issues if issue.record.conclusive]
    doubtful = [time for time in run.failed_before if all(time > other for other in verdicts)]
    return any(run.report.started - time > _LONGEST_OUTAGE for time in doubtful)


def _releases(record: Record, alert: Alert) -> tuple[FailedRelease, ...]:
    failed = (s.cell for s in alert.symptoms if s.cell and s.topic is Topic.FAILURES)
    seen = (FailedRelease(c.minor, c.varied, c.upstreams[c.varied]) for c in failed if c.varied)
    releases = dict.fromkeys((*record.releases, *seen))
    # One upstream's fault also fails the cells that vary another.
    suspects = (r for r in releases if not record.boundary or r.package == record.boundary.package)
    return tuple(suspects)[:_MOST_RELEASES]


def _with(record: Record, alert: Alert) -> Record:
    cells = {id(s.cell): s.cell for s in alert.symptoms if s.cell}.values()
    kinds = dict.fromkeys((*(symptom.kind for symptom in alert.symptoms), *record.kinds))
    if alert.cause:
        boundary, fixed_in = RecordedCause(*alert.cause.identity), alert.cause.fixed_in
        record = replace(record, boundary=boundary, fixed_in=fixed_in or record.fixed_in)
        record = replace(record, error_before=digest_before(alert.cause))
    return replace(
        record,
        topic=alert.topic,
        resolved=False,
        tests=condensed((*record.tests, *alert.tests)),
        places=tuple(dict.fromkeys((*record.places, *map(Place.of, cells)))),
        releases=_releases(record, alert),
        kinds=tuple(sorted(list(kinds)[:_MOST_KINDS])),
        pins=tuple(sorted(set(map(digest, cells)))[:_MOST_PINS]) or record.pins,
    )


def _follow_up(alert: Alert, issue: Issue, record: Record, run: Run) -> Action:
    # Whoever closed it after the run began may have mended it.
    is_closed_since = (
        not issue.record.resolved and issue.closed and issue.closed > run.report.started
    )
    if alert.lacks_blame or issue.standing is IssueState.DISMISSED:
        body = wording.revised(issue.body, record)
    else:
        body = wording.body(alert, record, run.report, run.url)
    if alert.is_known or is_closed_since or issue.standing is IssueState.DISMISSED:
        return Action(Verb.UPDATE, issue, issue.title, body)
    if issue.standing is IssueState.CLOSED:
        return Action(Verb.REOPEN, issue, issue.title, body, wording.back(run.report, run.url))
    title = issue.title if issue.record.topic is alert.topic else wording.title(alert, record)
    return Action(Verb.UPDATE, issue, title, body, wording.news(alert, issue, record))


def _still_owed(alert: Alert, record: Record, proof: Recovery) -> Record:
    # Once an issue has a cause, its other failures belong to other issues.
    if record.resolved or record.topic is not alert.topic:
        return replace(record, tests=(), places=(), kinds=())
    return record if alert.lacks_blame else proof.outstanding(record)


def _settle(issue: Issue, record: Record, run: Run) -> Action:
    body = wording.revised(issue.body, replace(record, resolved=True, releases=()))
    if issue.standing is not IssueState.OPEN:
        return Action(Verb.UPDATE, issue, issue.title, body)
    return Action(Verb.CLOSE, issue, issue.title, body, wording.over(record, run.report, run.url))


def decide(run: Run, issues: Sequence[Issue]) -> Iterator[Action]:
    """Choose the actions. `issues` are the workflow's, and none has heard of a later run."""
    report, proof, now = run.report, Recovery(run.report), Moment.of(run.report)
    issues = [replace(issue, record=renamed(issue.record, report)) for issue in issues]
    found = list(alerts(report, issues))
    is_conclusive = all(
        alert.issue and alert.issue.standing is IssueState.DISMISSED
        for alert in found
        if alert.topic is Topic.INCONCLUSIVE
    )

    def stamped(record: Record) -> Record:
        conclusive = report.started if is_conclusive else record.conclusive
        return replace(record, seen=now, conclusive=conclusive)

    for alert in found:
        if issue := alert.issue:
            record = stamped(_with(_still_owed(alert, issue.record, proof), alert))
            action = _follow_up(alert, issue, record, run)
            if action.verb is not Verb.UPDATE or issue.record.seen < now:
                yield action
        elif _is_worth_opening(alert, run, issues):
            blank = Record(workflow=run.workflow, topic=alert.topic, seen=now)
            record = stamped(_with(blank, alert))
            body = wording.body(alert, record, report, run.url)
            yield Action(Verb.OPEN, None, wording.title(alert, record), body)

    troubled = {alert.issue.number for alert in found if alert.issue}
    for issue in issues:
        record = issue.record
        if issue.number in troubled or record.resolved or record.seen == now:
            continue
        if record.topic is Topic.INCONCLUSIVE:
            is_over = is_conclusive and proof.has_lanes_of(record)
        else:
            is_over = proof.settles(record)
        if is_over:
            yield _settle(issue, stamped(record), run)
        elif record.releases:
            # It may take several runs to get round to each of them.
            left = replace(record, releases=proof.owed(record))
            if wording.revised(issue.body, left).strip() != issue.body.strip():
                body = wording.revised(issue.body, stamped(left))
                yield Action(Verb.UPDATE, issue, issue.title, body)
