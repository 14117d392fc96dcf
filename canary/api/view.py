"""Show comparisons and checks as lines for a terminal."""

from collections.abc import Iterator
from itertools import groupby

from canary._util.words import counted, listed, shortened
from canary.api.audit import Audit
from canary.api.changes import Delta, is_worth_listing
from canary.api.diff import Diff

_MOST_PRIVATE = 40


def _changes(title: str, changes: list[Delta]) -> Iterator[str]:
    for kind, group in groupby(changes, lambda change: change.kind):
        yield from ("", f"{title}, {kind}:")
        for change in group:
            mark = "!" if change.breaking and change.public else " "
            is_move = change.shim is not None
            yield f"{mark} {change.path}" + (f" -> {change.to}" if is_move else "")
            if change.outcome:
                yield f"      {shortened(change.outcome, 300)}"


def diff_lines(diff: Diff) -> Iterator[str]:
    public = [change for change in diff.changes if change.public]
    private = [change for change in diff.changes if not change.public]
    shown = list(filter(is_worth_listing, private))[:_MOST_PRIVATE]
    yield f"{diff.old} -> {diff.new}"
    yield from _changes("Public", public)
    yield from _changes("Private", shown)
    if diff.requirements:
        yield from ("", "Requirements:")
    for need in diff.requirements:
        yield f"  {need.name}: {need.before or 'none'} -> {need.after or 'none'}"
    yield ""
    if diff.unread:
        yield f"Not compared, being compiled or unreadable: {listed(list(diff.unread))}"
    breaking = f"{len(diff.breaks)} breaking (!)" if diff.breaks else "none breaking"
    more = f", of which {len(shown)} shown (--json has all)" if len(shown) < len(private) else ""
    yield f"{counted(len(public), 'public change')}, {breaking}; {len(private)} private{more}"


def _releases(audit: Audit) -> str:
    return listed([" ".join(pin).strip() for pin in audit.against.items()], 8) or "any library"


def nothing_to_check(audit: Audit) -> str:
    return f"nothing to check: no use of {_releases(audit)} in {counted(audit.files, 'file')}"


def audit_lines(audit: Audit) -> Iterator[str]:
    yield from map(str, audit.findings)
    yield from audit.problems
    if not audit.uses and not audit.findings:
        yield f"{audit.status}  {nothing_to_check(audit)}"
        return
    blocks = f" with {counted(audit.blocks, 'Markdown block')}" if audit.blocks else ""
    fragments = f" ({counted(audit.fragments, 'fragment')} passed over)" if audit.fragments else ""
    yield (
        f"{audit.status}  {counted(len(audit.findings), 'finding')} in "
        f"{counted(audit.files, 'file')}{blocks}{fragments}; "
        f"{counted(audit.uses, 'use')} held against {_releases(audit)}"
    )
