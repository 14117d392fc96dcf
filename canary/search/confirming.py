"""Reporting a boundary only once both of its sides have done the same thing again."""

from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

from canary.search.boundary import Probe

T = TypeVar("T")
# Reruns of each side. After a probe has contradicted itself, it takes more to be convinced.
_RERUNS = (2, 4, 6)


class Repeats(Protocol):
    def repeat(self, probes: Sequence[Probe], times: int) -> list[bool]:
        """Whether each did the same every time. Where not, the majority counts from now."""


def confirmed(lab: Repeats, search: Callable[[], T], sides: Callable[[T], list[Probe]]) -> T | None:
    """Search again while a stray result misleads. None if the test is too flaky to tell."""
    for times in _RERUNS:
        found = search()
        if all(lab.repeat(sides(found), times)):
            return found
    return None
