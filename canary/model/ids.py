"""The parts of a test's id."""

from collections.abc import Iterable, Iterator, Mapping
from typing import TypeVar

from canary.model.outcome import SESSION

T = TypeVar("T")


def enclosing(test: str) -> Iterator[str]:
    """The test, then its classes, file and folders, then the session."""
    yield test
    test = test.partition("[")[0] if "::" in test else test
    while test:
        yield test
        test = test.rpartition("::" if "::" in test else "/")[0]
    yield SESSION


def covering(entries: Mapping[str, T], test: str) -> T | None:
    """Return the entry of the test, or else of the nearest thing that holds it."""
    return next((entries[name] for name in enclosing(test) if name in entries), None)


def with_enclosing(tests: Iterable[str]) -> set[str]:
    return {name for test in tests for name in enclosing(test)}


def function_of(test: str) -> str:
    return test.partition("[")[0]


def is_selectable(test: str) -> bool:
    """Whether it can run without the others, as a file, the session and a command cannot."""
    return "::" in test


def selection_for(tests: Iterable[str]) -> tuple[str, ...]:
    """Return the tests to run in order to see all of these. Empty for the whole suite."""
    chosen = tuple(tests)
    return chosen if all(map(is_selectable, chosen)) else ()
