"""Running each distinct cell once, a few at a time, or answering it from the store."""

import contextlib
import itertools
import threading
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from canary._util import verbose
from canary._util.errors import Trouble
from canary._util.threads import Once
from canary.cell.runner import Runner
from canary.cell.store import Store
from canary.model.cell import Cell, Key
from canary.model.outcome import Outcome


class Scheduler:
    def __init__(self, runner: Runner, store: Store, records: Path, jobs: int) -> None:
        self.runner = runner
        self.store = store
        self.records = records
        self.jobs = jobs
        self._slots = threading.Semaphore(jobs)
        self._queue = threading.Lock()
        self._numbers = itertools.count(1)
        self._outcomes: Once[Outcome] = Once()
        self._by_results: dict[int, Outcome] = {}
        self._finished: list[Key] = []
        self._failed_probes: list[Key] = []

    def run(
        self, cell: Cell, attempt: int = 0, *, resumable: bool = False, alone: bool = False
    ) -> Outcome:
        """The outcome of a cell. Each further `attempt` is a run of its own, never a stored one.

        A `resumable` failure is stored too, until `forget_probes`, so that a search can go on.
        With `alone`, no other cell runs meanwhile.
        """
        slots = self.jobs if alone else 1
        key = (cell.key, attempt, slots)
        return self._outcomes.get(key, lambda: self._run(cell, attempt, resumable, slots))

    def forget_probes(self) -> None:
        for key in self._failed_probes:
            self.store.forget(key)

    def new_record(self) -> Path:
        folder = self.records / str(next(self._numbers))
        folder.mkdir()
        return folder

    @property
    def runs(self) -> int:
        """How often tests have been run."""
        return len(self._finished)

    def _run(self, cell: Cell, attempt: int, resumable: bool, slots: int) -> Outcome:
        is_stored = cell.is_repeatable and not attempt
        outcome = None
        try:
            records = self.new_record()
            (records / "pins.txt").write_text(cell.pins, encoding="utf-8")
            if is_stored and not cell.setup.settings.no_cache:
                outcome = self.store.recall(cell.key, records, failed_too=resumable)
            if outcome:
                verbose.say(f"{records}: a stored result holds")
            else:
                with self._occupying(slots):
                    outcome = self.runner.run(cell, records)
                self._finished.append(cell.key)
        except OSError as error:
            raise Trouble(f"this machine could not run the cell: {error}") from error
        outcome = self._sharing_results(outcome)
        if outcome.failures and not outcome.cached:
            self.store.contradict(cell.key)
        if is_stored and resumable and not outcome.passed:
            self._failed_probes.append(cell.key)
        if is_stored and not outcome.cached:
            if outcome.inputs is not None and (outcome.passed or resumable):
                self.store.remember(cell.key, outcome)
            else:
                self.store.forget(cell.key)
        return outcome

    def _sharing_results(self, outcome: Outcome) -> Outcome:
        """Reuse an equal outcome's results, which a large matrix should not hold 200 times."""
        key = (outcome.collected, tuple(outcome.tests.items()))
        first = self._by_results.setdefault(hash(key), outcome)
        is_same = (first.collected, first.tests) == (outcome.collected, outcome.tests)
        return (
            replace(outcome, collected=first.collected, tests=first.tests) if is_same else outcome
        )

    @contextlib.contextmanager
    def _occupying(self, slots: int) -> Iterator[None]:
        with contextlib.ExitStack() as held:
            with self._queue:
                for _ in range(slots):
                    held.enter_context(self._slots)
            yield
