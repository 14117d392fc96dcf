"""Work that several threads may ask for and that is done once."""

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from typing import Generic, TypeVar

T = TypeVar("T")


class Once(Generic[T]):
    """The first caller with a key does the work. The others share its result or its error."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._results: dict[Hashable, Future[T]] = {}

    def get(self, key: Hashable, work: Callable[[], T]) -> T:
        mine: Future[T] = Future()
        with self._lock:
            result = self._results.setdefault(key, mine)
        if result is mine:
            try:
                mine.set_result(work())
            except BaseException as error:
                mine.set_exception(error)
        return result.result()
