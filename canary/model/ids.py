"""The parts of a test's id."""

from collections.abc import Iterable, Iterator

from canary.model.outcome import SESSION


def enclosing(test: str) -> Iterator[str]:
    """The test, then its classes, file and folders, then the session."""
    yield test
    test = test.partition("[")[0] if "::" in test else test
    while test:
        yield test
        test = test.rpartition("::" if "::" in test else "/")[0]
    yield SESSION


def with_enclosing(tests: Iterable[str]) -> set[str]:
    return {name for test in tests for name in enclosing(test)}


def function_of(test: str) -> str:
    return test.partition("[")[0]
