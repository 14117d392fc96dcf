"""A cause's commit, in words."""

from collections.abc import Iterator

from canary._util.words import shortened
from canary.model.commit import Commit

_MOST_CANDIDATES = 5


def _named(commit: Commit) -> str:
    date = f" ({commit.date})" if commit.date else ""
    return f"{commit.sha[:10]}{date} {shortened(commit.subject)}"


def lines(commit: Commit) -> Iterator[str]:
    if not commit.untested:
        yield f"first bad commit: {_named(commit)}"
        return
    yield f"the first bad commit is one of {len(commit.untested) + 1}:"
    yield f"fails: {_named(commit)}"
    # The oldest follows a pass, so it is often the one that matters.
    shown = (*commit.untested[:-1][: _MOST_CANDIDATES - 1], commit.untested[-1])
    yield from (f"no answer: {_named(other)}" for other in shown)
    if hidden := len(commit.untested) - len(shown):
        yield f"no answer: {hidden} more, which the JSON report lists"
