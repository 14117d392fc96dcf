"""The titles, bodies and comments of issues."""

import re
import shlex
from collections.abc import Iterable, Iterator

from packaging.version import Version

from canary._util.words import listed, shortened, visible
from canary.github.issues import symptoms
from canary.github.issues.alerts import Alert
from canary.github.issues.issue import Issue
from canary.github.issues.record import Place, Record, Topic, marker, remarked
from canary.model.report import Report, Sighting
from canary.views import causes, cells, markdown

# GitHub takes 65,536 characters. The rest is room for the record to grow beside the same text.
_TEXT_BYTES = 24_000
_LONGEST_TITLE = 256
# Heads the last paragraph, which changes with the record.
_OWED = "<!-- compat-canary: owed -->"
_POSTSCRIPT = re.compile(rf"\n{_OWED}\s+.*\s*\Z")
_CLOSES_WHEN = {
    Topic.CAUSE: "a later run passes these tests",
    Topic.FAILURES: "a later run passes these tests",
    Topic.UNINSTALLABLE: "a later run can install it",
    Topic.INCONCLUSIVE: "a later run reaches a verdict on everything",
    Topic.UNPUBLISHED: "the index has a new release",
    Topic.EXAMPLES: "a later run finds no broken example",
}


def _lanes(places: Iterable[Place]) -> list[str]:
    return list(dict.fromkeys(place.lane for place in places))


def _run(report: Report, url: str | None) -> str:
    name = f"the run of {report.started:%Y-%m-%d %H:%M %Z}"
    return f"[{name}]({url})" if url else name


def title(alert: Alert, record: Record) -> str:
    lanes = listed(_lanes(record.places))
    if alert.cause:
        text = causes.headline(alert.cause)
    elif alert.topic is Topic.FAILURES:
        text = f"Failing in {lanes}: {listed(list(alert.tests), 1)}"
    elif alert.topic is Topic.UNINSTALLABLE:
        text = f"Installing fails in {lanes}"
    elif alert.topic is Topic.UNPUBLISHED:
        text = "The version on the main branch has not been published"
    elif alert.topic is Topic.EXAMPLES:
        text = "Examples no longer fit the APIs that they use"
    elif symptoms.NO_REPORT in record.kinds:
        text = f"{record.workflow} ended without a report"
    else:
        text = f"{record.workflow} cannot reach a verdict"
    # A title has no code in which a mention or a reference could be kept inert.
    return shortened(re.sub("[@#]", "_", visible(text)), _LONGEST_TITLE)


def _account(alert: Alert, report: Report) -> Iterator[str]:
    if alert.cause:
        yield f"**{markdown.text(causes.headline(alert.cause))}**"
        yield from markdown.of_cause(alert.cause)
        yield from map(markdown.text, causes.remedies(report))
    elif alert.topic is Topic.FAILURES:
        yield "No release could be blamed for these failures."
        seen = (Sighting(s.cell, s.failure) for s in alert.symptoms if s.cell)
        yield from markdown.of_failures(report, seen)
        for lead in report.leads:
            yield f"Not confirmed: {markdown.text(causes.headline(lead))}"
    else:
        errors = dict.fromkeys(symptom.failure.error for symptom in alert.symptoms)
        yield markdown.bullets([markdown.text(error) for error in errors])


def body(alert: Alert, record: Record, report: Report, url: str | None) -> str:
    struck = [symptom.cell for symptom in alert.symptoms if symptom.cell]
    names = list(dict.fromkeys(map(cells.name, struck)))
    where = f": {markdown.text(listed(names))}" if names else ""
    output = next((cell.output for cell in struck if cell.output), None)
    blocks = [*_account(alert, report), markdown.log(output) if output else ""]
    closes_when = _CLOSES_WHEN[Topic.UNINSTALLABLE if record.is_about_install else alert.topic]
    if record.error_before:
        closes_when += ", or fails them with the error that they had before"
    ending = (
        f"Last seen in {_run(report, url)}{where}. This issue closes itself when "
        f"{closes_when}. Close it as not planned to hear no more of it."
    )
    return f"{marker(record)}\n\n{markdown.document(blocks, _TEXT_BYTES)}\n{ending}\n" + _owed(
        record
    )


def _owed(record: Record) -> str:
    if not record.releases:
        return ""
    names = listed(list(dict.fromkeys(f"{r.package} {r.version}" for r in record.releases)))
    package = record.releases[0].package
    versions = sorted({r.version for r in record.releases if r.package == package}, key=Version)
    span = f">={versions[0]},<={versions[-1]}" if versions[1:] else versions[0]
    run = shlex.join(["canary", "run", "matrix", "--upstream", package, "--versions", span])
    return (
        f"\n{_OWED}\n\nIt stays open for {markdown.text(names)}, whatever other releases do, "
        "until the matrix passes there or the declared bounds exclude it. If the sample has moved "
        f"on, run {markdown.code(f'{run} --json report.json')} and give that to `canary notify`.\n"
    )


def revised(body: str, record: Record) -> str:
    """Return the same account, with another record."""
    return _POSTSCRIPT.sub("", remarked(body, record)) + _owed(record)


def news(alert: Alert, issue: Issue, record: Record) -> str | None:
    """Say what has changed enough to be worth a notification."""
    before, lines = issue.record, []
    if alert.cause and before.topic is not Topic.CAUSE:
        lines.append(f"The cause was found: {causes.headline(alert.cause)}.")
    elif alert.cause and (tests := [test for test in alert.tests if not issue.is_about(test)]):
        lines.append(f"It now also breaks {listed(tests, 3)}")
    if record.fixed_in != before.fixed_in and record.boundary:
        lines.append(f"{record.boundary.package} {record.fixed_in} fixes it.")
    files = [kind for kind in record.kinds if kind not in before.kinds]
    if files and alert.topic is Topic.EXAMPLES:
        lines.append(f"It now also shows in {listed(files)}.")
    lanes = [lane for lane in _lanes(record.places) if lane not in _lanes(before.places)]
    if lanes and alert.topic is not Topic.INCONCLUSIVE:
        lines.append(f"It now also shows in {listed(lanes)}.")
    return "\n\n".join(map(markdown.text, lines)) or None


def back(report: Report, url: str | None) -> str:
    return f"This happened again in {_run(report, url)}."


def over(record: Record, report: Report, url: str | None) -> str:
    run = _run(report, url)
    if record.topic is Topic.INCONCLUSIVE:
        return f"Everything had a verdict in {run}."
    if record.topic is Topic.UNPUBLISHED:
        return f"The index served {markdown.text(symptoms.published(report) or '')} in {run}."
    if record.topic is Topic.EXAMPLES:
        return f"No example was broken in {run}."
    if record.is_about_install:
        return f"It could be installed in {run}."
    package = record.boundary.package if record.boundary else ""
    passed = (cell for cell in report.cells if Place.of(cell) in record.places)
    versions = list(dict.fromkeys(c.packages[package] for c in passed if package in c.packages))
    pins = f", with {markdown.text(f'{package} {listed(versions)}')}" if versions else ""
    how = "passed, or got as far as before," if record.error_before else "passed"
    return f"These tests {how} in {run}{pins}."
