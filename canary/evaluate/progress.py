"""Live progress on standard error: a spinner per cell on a terminal, plain lines elsewhere."""

import contextlib
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Self

from rich import progress as bars
from rich.console import Console

from canary._util.words import inert
from canary.model.report import CellReport


class Progress:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._expected = self._done = 0
        self._is_live = sys.stderr.isatty() and not Console(stderr=True).is_dumb_terminal
        self._bars = bars.Progress(
            bars.SpinnerColumn(),
            bars.TextColumn("{task.description}", markup=False),
            bars.TimeElapsedColumn(),
            console=Console(stderr=True),
            transient=True,
            disable=not self._is_live,
        )
        self._total = self._bars.add_task("preparing")

    def __enter__(self) -> Self:
        if self._is_live:
            self._bars.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._is_live:
            self._bars.stop()

    def expect(self, cells: int) -> None:
        with self._lock:
            self._expected += cells
            self._show_total()

    @contextlib.contextmanager
    def task(self, label: str) -> Iterator[Callable[[CellReport], None]]:
        """Show `label` as under way. The caller passes its result to what this yields."""
        task = self._bars.add_task(inert(label))
        self._say(f"{label}: started")
        result: list[CellReport] = []
        try:
            yield result.append
        finally:
            self._bars.remove_task(task)
        with self._lock:
            self._done += 1
            self._show_total()
            details = [f"{c.verdict} ({c.tally})" if c.counts else c.verdict for c in result]
            self._say(f"{label}: {(details or ['left out'])[0]} [{self._done}/{self._expected}]")

    def say(self, line: str) -> None:
        """Report a step of a search."""
        with self._lock:
            self._bars.update(self._total, description=inert(line))
            self._say(line)

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """Leave the terminal to the caller."""
        self.__exit__()
        yield
        self.__enter__()

    def _show_total(self) -> None:
        self._bars.update(self._total, description=f"{self._done} of {self._expected} cells done")

    def _say(self, line: str) -> None:
        if not self._is_live:
            sys.stderr.write(f"{inert(line)}\n")
