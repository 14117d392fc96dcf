"""Bisection of a history with merges, several commits at a time, where some give no answer."""

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence

from canary.search.bisection import MOST_UNANSWERED

# Commits between two that gave no answer mostly give none either.
_INNER_WORTH = 0.125


class CommitGraph:
    """The commits that the bad end has and the good end lacks, and what is known of them.

    `parents` lists each commit before its parents, so it starts with the bad end.
    """

    def __init__(self, parents: Mapping[str, Sequence[str]]) -> None:
        self.parents = parents
        # The earliest commit that is known to fail.
        self.bad = next(iter(parents))
        # Whether each commit passes, or None if it gave no answer.
        self.answers: dict[str, bool | None] = {self.bad: False}

    def _ancestry(self, commits: Iterable[str]) -> set[str]:
        found = set(commits)
        for commit, parents in self.parents.items():
            found.update(parents if commit in found else ())
        return found

    def suspects(self, *, strictly: bool = True) -> list[str]:
        """List the commits at which the failure may begin, the newest first.

        A pass on another branch clears its ancestors too, but not `strictly`: it may hold a fix.
        """
        before = self._ancestry([self.bad])
        passed = (c for c, ok in self.answers.items() if ok and (c in before or not strictly))
        left = before - self._ancestry(passed)
        return [commit for commit in self.parents if commit in left or commit == self.bad]

    def rim(self, commits: Sequence[str]) -> list[str]:
        """List the parents of these commits that are not among them."""
        inside = set(commits)
        parents = (parent for commit in commits for parent in self.parents.get(commit, ()))
        return [parent for parent in dict.fromkeys(parents) if parent not in inside]

    def _weights(self, suspects: Sequence[str]) -> dict[str, int]:
        """Count the suspects that a pass of each would clear."""
        cleared: dict[str, int] = {}
        for place, commit in enumerate(reversed(suspects)):
            cleared[commit] = 1 << place
            for parent in self.parents.get(commit, ()):
                cleared[commit] |= cleared.get(parent, 0)
        return {commit: bits.bit_count() for commit, bits in cleared.items()}

    def _spread(self, suspects: Sequence[str], width: int) -> list[str]:
        """Choose new commits that split the suspects evenly, away from those without an answer."""
        weights = self._weights(suspects)
        cuts = sorted({0, *(weights[commit] for commit in suspects if commit in self.answers)})
        shares = dict.fromkeys(itertools.pairwise(cuts), 0)

        def worth(gap: tuple[int, int]) -> float:
            is_outer = gap[0] == 0 or gap[1] == cuts[-1]
            return (gap[1] - gap[0] - 1) / (shares[gap] + 1) * (1 if is_outer else _INNER_WORTH)

        for _ in range(width if shares else 0):
            shares[max(shares, key=worth)] += 1
        new, chosen = [commit for commit in suspects if commit not in self.answers], []
        for (low, high), share in shares.items():
            for step in range(1, min(share, len(new)) + 1):
                aim = low + (high - low) * step / (share + 1)
                chosen.append(min((abs(weights[commit] - aim), commit) for commit in new)[1])
                new.remove(chosen[-1])
        return chosen

    def _next(self, width: int) -> list[str]:
        likely, suspects = self.suspects(strictly=False), self.suspects()
        goes_on = list(self.answers.values()).count(None) < MOST_UNANSWERED

        def untried(commits: Sequence[str]) -> list[str]:
            return [commit for commit in commits if commit not in self.answers][:width]

        if not goes_on:
            return untried(self.rim([self.bad])) if len(suspects) == 1 else []
        return (
            self._spread(likely, width)
            or untried(self.rim(likely))
            or self._spread(suspects, width)
            or untried(self.rim(suspects))
        )

    def _earlier_failure(self) -> str | None:
        """Find the oldest failure that no later pass shows to have been mended."""
        suspects = self.suspects()
        earlier = (*suspects[:0:-1], *self.rim(suspects))
        return next((commit for commit in earlier if self.answers.get(commit) is False), None)

    def bisect(
        self, pass_at: Callable[[list[str]], Sequence[bool | None]], width: int
    ) -> list[str]:
        """Return the commits that may be the first bad one, starting with one that fails.

        If that is the only one, each of its parents was seen to pass. One that is not in `parents`
        means that the failure may be older than this history.
        """
        while commits := self._next(width):
            self.answers.update(zip(commits, pass_at(commits), strict=True))
            while earlier := self._earlier_failure():
                self.bad = earlier
        if self.bad not in self.parents:
            return [self.bad]
        suspects = self.suspects()
        return [*suspects, *(c for c in self.rim(suspects) if self.answers.get(c, True) is None)]
