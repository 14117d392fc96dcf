"""Bisection, several places at a time, where some places give no answer."""

from collections.abc import Callable, Collection, Sequence
from typing import TypeVar

T = TypeVar("T")
# After so many places without an answer, the rest are not worth the time.
MOST_UNANSWERED = 16


def spread(items: Sequence[T], count: int) -> list[T]:
    """Up to `count` items, evenly spaced between two ends that lie just outside `items`."""
    if len(items) <= count:
        return list(items)
    return [items[(len(items) + 1) * step // (count + 1) - 1] for step in range(1, count + 1)]


def narrow(
    good: int,
    bad: int,
    are_good: Callable[[list[int]], Sequence[bool | None]],
    width: int,
    first: Sequence[int] = (),
    likely: Collection[int] = (),
) -> tuple[int, int]:
    """Bring a good place and a later bad one together.

    The places in `first` are tried first. Those in `likely` are where badness tends to begin.
    """
    unanswered: set[int] = set()
    while len(unanswered) < MOST_UNANSWERED:
        between = [place for place in range(good + 1, bad) if place not in unanswered]
        places = [place for place in first if place in between][:width]
        places = places or spread([place for place in between if place in likely], width)
        if not places and bad in likely and bad - 1 in between:
            places = [*spread(between[:-1], width - 1), bad - 1]
        places = places or spread(between, width)
        if not places:
            break
        answers = dict(zip(places, are_good(places), strict=True))
        unanswered.update(place for place in places if answers[place] is None)
        # A good place after a bad one means that a break was mended. The last one counts.
        good = max((place for place in places if answers[place]), default=good)
        bad = min((p for p in places if p > good and answers[p] is False), default=bad)
    return good, bad
