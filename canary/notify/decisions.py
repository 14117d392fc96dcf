"""Which issues to open, update and close. Nothing here reads or writes anything."""

import datetime as dt
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from canary.notify import wording
from canary.notify.alerts import Alert, alerts
from canary.notify.evidence import Evidence, digest
from canary.notify.issue import Issue, Standing
from canary.notify.record import Boundary, Moment, Place, Record, Topic, condensed, remarked
from canary.report import Report

# Longer than a night and the next, so a nightly run speaks the third time and a weekly the second.
_LONGEST_OUTAGE = dt.timedelta(hours=36)
_MOST_KINDS = 100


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
        return not alert.cause.known
    if not all(symptom.may_pass for symptom in alert.symptoms):
        return True
    # A red run fails too, but it leaves its time in an issue.
    verdicts = [issue.record.conclusive for issue in issues if issue.record.conclusive]
    doubtful = [time for time in run.failed_before if all(time > other for other in verdicts)]
    return any(run.report.started - time > _LONGEST_OUTAGE for time in doubtful)


def _with(record: Record, alert: Alert) -> Record:
    cells = {id(s.cell): s.cell for s in alert.symptoms if s.cell}.values()
    kinds = dict.fromkeys((*(symptom.kind for symptom in alert.symptoms), *record.kinds))
    if alert.cause:
        boundary, fixed_in = Boundary(*alert.cause.identity), alert.cause.fixed_in
        record = replace(record, boundary=boundary, fixed_in=fixed_in or record.fixed_in)
    return replace(
        record,
        topic=alert.topic,
        resolved=False,
        tests=condensed((*record.tests, *alert.tests)),
        places=tuple(dict.fromkeys((*record.places, *map(Place.of, cells)))),
        kinds=tuple(sorted(list(kinds)[:_MOST_KINDS])),
        pins=tuple(sorted(set(map(digest, cells)))) or record.pins,
    )


def _follow_up(alert: Alert, issue: Issue, record: Record, run: Run) -> Action:
    is_known = alert.cause and alert.cause.known
    # Tonight's failures without tonight's blame: the text that has the blame is the better one.
    keeps_text = is_known or (alert.topic is Topic.CAUSE and not alert.cause)
    is_closed_since = issue.closed and issue.closed > run.report.started
    if keeps_text or issue.standing is Standing.DISMISSED:
        body = remarked(issue.body, record)
    else:
        body = wording.body(alert, record, run.report, run.url)
    if is_known or is_closed_since or issue.standing is Standing.DISMISSED:
        return Action(Verb.UPDATE, issue, issue.title, body)
    if issue.standing is Standing.CLOSED:
        return Action(Verb.REOPEN, issue, issue.title, body, wording.back(run.report, run.url))
    title = issue.title if issue.record.topic is alert.topic else wording.title(alert, record)
    return Action(Verb.UPDATE, issue, title, body, wording.news(alert, issue, record))


def decide(run: Run, issues: Sequence[Issue]) -> Iterator[Action]:
    """`issues` are those of the run's workflow, and none has heard of a later run."""
    report, evidence, now = run.report, Evidence(run.report), Moment.of(run.report)
    found = list(alerts(report, issues))
    is_conclusive = all(
        alert.issue and alert.issue.standing is Standing.DISMISSED
        for alert in found
        if alert.topic is Topic.INCONCLUSIVE
    )

    def stamped(record: Record) -> Record:
        conclusive = report.started if is_conclusive else record.conclusive
        return replace(record, seen=now, conclusive=conclusive)

    for alert in found:
        if issue := alert.issue:
            left = (
                issue.record
                if alert.cause and alert.cause.known
                else evidence.outstanding(issue.record)
            )
            action = _follow_up(alert, issue, stamped(_with(left, alert)), run)
            if action.verb is not Verb.UPDATE or issue.record.seen < now:
                yield action
        elif _is_worth_opening(alert, run, issues):
            record = stamped(
                _with(Record(workflow=run.workflow, topic=alert.topic, seen=now), alert)
            )
            body = wording.body(alert, record, report, run.url)
            yield Action(Verb.OPEN, None, wording.title(alert, record), body)

    troubled = {alert.issue.number for alert in found if alert.issue}
    for issue in issues:
        record = issue.record
        if issue.number in troubled or record.resolved or record.seen == now:
            continue
        if record.topic is Topic.INCONCLUSIVE and not is_conclusive:
            continue
        if evidence.settles(record):
            body = remarked(issue.body, replace(stamped(record), resolved=True))
            if issue.standing is Standing.OPEN:
                comment = wording.over(record, report, run.url)
                yield Action(Verb.CLOSE, issue, issue.title, body, comment)
            else:
                yield Action(Verb.UPDATE, issue, issue.title, body)
