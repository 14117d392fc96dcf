"""`canary notify`: bring the repository's issues into line with a report."""

import datetime as dt
import itertools
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from canary._util.errors import Trouble, UsageError
from canary._util.words import inert
from canary.github import actions as runner
from canary.github.client import Refusal
from canary.github.issues import record, symptoms
from canary.github.issues.decisions import Action, Run, Verb, decide, is_late
from canary.github.issues.issue import Issue, IssueState
from canary.github.repository import GitHubRepository, Ticket, connected
from canary.model.findings import Code, Finding
from canary.model.report import Report, load

_STATES = {
    Verb.REOPEN: {"state": "open", "state_reason": "reopened"},
    Verb.CLOSE: {"state": "closed", "state_reason": "completed"},
}


def _say(line: str) -> None:
    print(inert(line), flush=True)


def _report(path: Path) -> Report:
    try:
        report = load(path)
    except UsageError as error:
        if not runner.is_running():
            raise
        # In a workflow this is no slip of the hand: the run broke down, and that is the news.
        message = f"the run ended before it had a result: {error}"
        finding = Finding(Code.NO_REPORT, message, lane=symptoms.NO_REPORT)
        return Report(started=dt.datetime.now(dt.UTC), cells=(), findings=(finding,), folder="")
    if report.shard:
        raise UsageError(f"{path} is only a part of a run. `canary report` merges the parts.")
    return report


def _issues(tickets: Iterable[Ticket], workflow: str) -> Iterator[Issue]:
    for ticket in tickets:
        body = ticket.body or ""
        try:
            found = record.read(body)
        except ValueError as error:
            _say(f"#{ticket.number} is left alone: {error}")
            continue
        if found and found.workflow == workflow:
            is_dismissed = ticket.state_reason in ("not_planned", "duplicate")
            closed = IssueState.DISMISSED if is_dismissed else IssueState.CLOSED
            standing = IssueState.OPEN if ticket.state == "open" else closed
            yield Issue(
                ticket.number, ticket.title, body, standing, found, ticket.closed_at, ticket.locked
            )


def _history(
    repository: GitHubRepository, workflow: str, branch: str
) -> tuple[bool, list[dt.datetime]]:
    """Tell whether a later run has ended, and when those since the last success began."""
    this = int(runner.variable("RUN_ID") or 0)
    if not this:
        return False, []
    runs = repository.runs(workflow, branch=branch, status="completed")
    ended = [r for r in runs if r.id != this and r.conclusion not in ("cancelled", "skipped")]
    failed = itertools.takewhile(lambda run: run.conclusion != "success", ended)
    return any(run.id > this for run in ended), [run.created_at for run in failed]


def _describe(action: Action) -> str:
    number = f" #{action.issue.number}" if action.issue else ""
    manner = " silently" if action.verb is Verb.UPDATE and not action.comment else ""
    return f"{action.verb}{number}{manner}: {action.title}"


def _show(actions: list[Action]) -> None:
    for action in actions:
        _say(f"would {_describe(action)}")
        text = action.body.partition("\n\n")[2] if action.verb is Verb.OPEN else action.comment
        for line in (text or "").splitlines():
            _say(f"    {line}".rstrip())


def _perform(repository: GitHubRepository, action: Action) -> None:
    if not (issue := action.issue):
        _say(f"open #{repository.open(action.title, action.body)}: {action.title}")
        return
    # The comment goes first: if the run is cut short here, it is repeated and not lost.
    if action.comment:
        try:
            repository.comment(issue.number, action.comment)
        except Refusal:
            if not issue.locked:
                raise
            _say(f"#{issue.number} is locked, so it gets no comment")
    title = {"title": action.title} if action.title != issue.title else {}
    repository.edit(issue.number, {"body": action.body, **title, **_STATES.get(action.verb, {})})
    _say(_describe(action))


def _perform_all(repository: GitHubRepository, actions: list[Action]) -> None:
    """One issue that GitHub refuses to change does not keep the others from being heard."""
    refusals = []
    for action in actions:
        try:
            _perform(repository, action)
        except Refusal as refusal:
            refusals.append(f"cannot {_describe(action)}: {refusal}")
    if refusals:
        raise Trouble("\n".join(refusals))


def _notify(repository: GitHubRepository, run: Run, *, dry_run: bool) -> None:
    branch = repository.default_branch()
    if (ref := runner.variable("REF")) and ref != f"refs/heads/{branch}":
        _say(f"{ref} is not the default branch, so no issue is changed")
        dry_run = True
    issues = list(_issues(repository.tickets(), run.workflow))
    is_overtaken, failed, trouble = False, list[dt.datetime](), None
    try:
        is_overtaken, failed = _history(repository, run.workflow, branch)
    except Trouble as error:
        trouble = error  # A break is still worth reporting.
    if is_overtaken or is_late(run, issues):
        _say("a later run has been heard already, so no issue is changed")
        return
    actions = list(decide(replace(run, failed_before=tuple(failed)), issues))
    if not actions:
        _say("no issue needs a change")
    elif dry_run:
        _show(actions)
    else:
        _perform_all(repository, actions)
    if trouble:
        raise Trouble(f"cannot see how the last runs ended, which takes `actions: read`: {trouble}")


def notify(path: Path, *, dry_run: bool = False) -> int:
    """Update the issues. The status is 0 once they are right, whatever the report's own."""
    run = Run(_report(path), runner.workflow() or "canary.yml", runner.run_url())
    if dry_run and not runner.variable("REPOSITORY"):
        _say("GITHUB_REPOSITORY is not set, so this supposes that there is no issue yet")
        _show(list(decide(run, ())))
        return 0
    with connected(to_write=not dry_run) as repository:
        _notify(repository, run, dry_run=dry_run)
    return 0
