"""The one owner of threads, and of the switch that stops all work."""

import contextlib
import threading
import time
from collections.abc import Callable, Hashable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, Generic, TypeVar

from canary._util.errors import Interrupted, UsageError

S = TypeVar("S")
T = TypeVar("T")

_lock = threading.RLock()
_stopping = threading.Event()
# How to end each thing that is under way.
_endings: list[Callable[[], None]] = []
_background: list[Future[Any]] = []
_width = 12


def _fulfil(result: Future[T], work: Callable[[], T]) -> None:
    try:
        result.set_result(work())
    except BaseException as error:
        result.set_exception(error)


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
            _fulfil(mine, work)
        return result.result()


@contextlib.contextmanager
def scope(jobs: int) -> Iterator[None]:
    """Hold the work of one command. None of it outlasts the block."""
    global _width
    # More than `jobs`, so that cells resolve while others run.
    _width = 4 * jobs + 4
    try:
        yield
    finally:
        finish()
        _stopping.clear()


def stop() -> None:
    """End what is under way, and refuse to start more."""
    with _lock:
        _stopping.set()
        for end in _endings:
            end()


def finish() -> None:
    """Stop, and wait for the background work."""
    stop()
    while _background:
        wait([_background.pop()])


def check() -> None:
    if _stopping.is_set():
        raise Interrupted


@contextlib.contextmanager
def stoppable(start: Callable[[], T], end: Callable[[T], None]) -> Iterator[T]:
    """Start something that `stop` can end."""
    with _lock:
        check()
        started = start()
        _endings.append(ending := lambda: end(started))
    try:
        yield started
    finally:
        with _lock:
            _endings.remove(ending)


@contextlib.contextmanager
def after(seconds: float, act: Callable[[], None]) -> Iterator[threading.Event]:
    """Call `act` if the block takes longer than `seconds`. The event tells whether it did."""
    is_late = threading.Event()

    def expire() -> None:
        is_late.set()
        act()

    timer = threading.Timer(seconds, expire)
    timer.start()
    try:
        yield is_late
    finally:
        timer.cancel()
        timer.join()


@contextlib.contextmanager
def limited_to(seconds: float) -> Iterator[None]:
    """Within this block, stop once `seconds` have passed."""
    with after(seconds, stop):
        yield
    _stopping.clear()


def detached(work: Callable[[], T]) -> Future[T]:
    """Start work that does not keep the program from ending."""
    result: Future[T] = Future()
    threading.Thread(target=_fulfil, args=(result, work), daemon=True).start()
    return result


def meanwhile(work: Callable[[], object]) -> None:
    """Start early on work that is done once. Whoever needs it gets its result or error."""
    _background.append(detached(work))


def awaiting(work: Callable[[], T], seconds: float) -> T:
    """Do work that nothing can interrupt, such as a request, but wait no longer than a stop."""
    result, deadline = detached(work), time.monotonic() + seconds
    while not wait([result], 0.1).done:
        check()
        if time.monotonic() > deadline:
            raise TimeoutError(f"it takes more than {seconds:g} s")
    return result.result()


@contextlib.contextmanager
def pool() -> Iterator[ThreadPoolExecutor]:
    workers = ThreadPoolExecutor(_width)
    try:
        yield workers
    except (KeyboardInterrupt, UsageError):
        stop()
        raise
    finally:
        workers.shutdown(cancel_futures=True)


def each(work: Callable[[S], T], items: Iterable[S]) -> list[T]:
    """Do the work for all items side by side."""
    with pool() as workers:
        return list(workers.map(work, items))
