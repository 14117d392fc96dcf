"""A cause's commit, in words."""

from collections.abc import Iterator

from canary.model.commit import Commit


def lines(commit: Commit) -> Iterator[str]:
    yield f"first bad commit: {commit.hash[:10]} {commit.subject}"
