"""Mapping which of a package's releases work, from a few of them."""

import itertools
from collections.abc import Callable, Iterable, Sequence

from canary.search.bisection import narrow, spread
from canary.search.boundary import Probe, passes

Results = dict[int, Probe | None]


def edges(results: Results) -> list[tuple[int, int]]:
    """The neighbouring answers that differ."""
    answers = sorted((place, probe.passed) for place, probe in results.items() if probe)
    return [(a[0], b[0]) for a, b in itertools.pairwise(answers) if a[1] != b[1]]


def chart(
    size: int,
    declared: Sequence[int],
    landmarks: Iterable[int],
    probe: Callable[[list[int]], Sequence[Probe | None]],
    *,
    width: int,
    samples: int,
) -> Results:
    """Try the ends of the declared releases, some between, and the newest. Then find each edge."""
    results: Results = {}

    def look(places: Iterable[int]) -> list[bool | None]:
        places = list(places)
        new = sorted(set(places) - results.keys())
        results.update(zip(new, probe(new), strict=True))
        return [passes(results[place]) for place in places]

    def sharpen() -> None:
        done: set[tuple[int, int]] = set()
        while edge := next((edge for edge in edges(results) if edge not in done), None):
            like = look(edge[:1])[0]

            def are_like(places: list[int], like: bool | None = like) -> list[bool | None]:
                return [None if works is None else works == like for works in look(places)]

            done.update((edge, narrow(*edge, are_like, width)))

    def first_answer(places: Sequence[int]) -> bool | None:
        """An end that cannot be installed says nothing, so go on to its neighbours."""
        tried = (look([place])[0] for place in places[:samples])
        return next((works for works in tried if works is not None), None)

    past_cap = range(declared[-1] + 1, size)
    inner = spread(declared[1:-1], samples - 2)
    look([declared[0], declared[-1], *inner, *landmarks, *past_cap[:1], *past_cap[-1:]])
    first_answer(past_cap[::-1])
    # Below a floor that holds, go down in growing steps until a release fails.
    place, step = declared[0], 1
    works = first_answer(declared)
    while works is not False and place > 0:
        place, step = max(place - step, 0), step * 4
        works = look([place])[0]
    sharpen()
    return results
