"""What is kept between runs: the last green pins, and what only saves time."""

import contextlib
import datetime as dt
import errno
import functools
import hashlib
import os
import platform
import shutil
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import msgspec

from canary._util import cache
from canary._util.errors import UsageError
from canary._util.files import write_atomically
from canary.cell import inputs
from canary.model.cell import Key
from canary.model.outcome import Outcome
from canary.model.python import Python

T = TypeVar("T")
FORMAT = 1
KEPT_RUNS = 20
_DAY = 24 * 3600
# A test may also depend on the date, or on something else that nothing reports.
_RESULTS_HOLD = 7 * _DAY


@dataclass(frozen=True)
class LastGreen:
    pins: dict[str, str]
    when: dt.datetime
    # Stands for the subject and the tests that were green with them.
    code: str
    format: int = FORMAT


@dataclass(frozen=True)
class _Result:
    outcome: Outcome
    format: int = FORMAT


def _short_hash(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:16]


@functools.cache
def _tool() -> str:
    """The platform, and the tool's code, which a checkout changes without its version."""
    code = b"".join(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
    # Not the kernel, which changes from one hosted runner to the next.
    system = (platform.system(), platform.machine(), *platform.libc_ver(), platform.mac_ver()[0])
    return _short_hash(repr(system) + hashlib.sha256(code).hexdigest())


def _load(path: Path, kind: type[T]) -> T | None:
    try:
        value = msgspec.json.decode(path.read_bytes(), type=kind)
    except (OSError, msgspec.DecodeError):
        return None
    return value if getattr(value, "format", None) == FORMAT else None


class Store:
    def __init__(self, name: str) -> None:
        """`name` sets one user's runs, environments and pins apart from another's."""
        self.folder = cache.location()
        self._own = self.folder / "projects" / _short_hash(name)

    def new_run(self) -> Path:
        """A folder for a run's report, logs and pins. Old ones are cleared."""
        runs = self._own / "runs"
        try:
            self.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            runs.mkdir(parents=True, exist_ok=True)
            run = tempfile.mkdtemp(prefix=f"{dt.datetime.now(dt.UTC):%Y%m%d-%H%M%S}-", dir=runs)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise
            raise UsageError(
                f"cannot write to the cache {self.folder}: {error.strerror}. "
                "Set CANARY_CACHE_DIR to a folder that can be written."
            ) from None
        for old in sorted(runs.iterdir())[:-KEPT_RUNS]:
            with contextlib.suppress(OSError):
                if old.stat().st_mtime < time.time() - _DAY:
                    shutil.rmtree(old)
        return Path(run)

    def bytecode(self, interpreter: str) -> Path:
        folder = self.folder / "bytecode" / _short_hash(interpreter)
        folder.mkdir(parents=True, exist_ok=True)
        cache.note_use(folder)
        return folder

    def parking(self, python: Python) -> Path:
        """Where environments wait for the next run."""
        return self._own / "environments" / _short_hash(repr(python))

    def _result(self, key: Key, suffix: str) -> Path:
        return self.folder / "results" / f"{'-'.join((_tool(), *key))}.{suffix}"

    def recall(self, key: Key, records: Path, *, failed_too: bool) -> Outcome | None:
        """A stored outcome that still holds, with its log copied into `records`."""
        stored = _load(self._result(key, "json"), _Result)
        if stored is None or not (stored.outcome.passed or failed_too):
            return None
        try:
            age = time.time() - self._result(key, "json").stat().st_mtime
            if not -60 < age < _RESULTS_HOLD or not inputs.are_unchanged(stored.outcome.inputs):
                return None
            shutil.copyfile(self._result(key, "txt"), records / "log.txt")
        except OSError:
            return None
        return replace(stored.outcome, folder=str(records), cached=True)

    def remember(self, key: Key, outcome: Outcome) -> None:
        with contextlib.suppress(OSError):
            write_atomically(self._result(key, "txt"), Path(outcome.folder, "log.txt").read_bytes())
            write_atomically(self._result(key, "json"), msgspec.json.encode(_Result(outcome)))

    def forget(self, key: Key) -> None:
        for suffix in ("json", "txt"):
            with contextlib.suppress(OSError):
                self._result(key, suffix).unlink()

    def contradict(self, key: Key) -> None:
        """After a failure where a pass is stored, trust no pass of that code under any pins."""
        names = (self.folder / "results").glob(f"{_tool()}-{key.code}-*-*.json")
        keys = [Key(*path.stem.split("-", 3)[1:]) for path in names]

        def has_passed(other: Key) -> bool:
            stored = _load(self._result(other, "json"), _Result)
            return bool(stored and stored.outcome.passed)

        if any(other.surroundings == key.surroundings and has_passed(other) for other in keys):
            for other in filter(has_passed, keys):
                self.forget(other)

    def last_green(self, owner: str) -> LastGreen | None:
        return _load(self._own / f"green-{_short_hash(owner)}.json", LastGreen)

    def save_green(self, owner: str, pins: dict[str, str], code: str) -> None:
        content = msgspec.json.encode(LastGreen(pins, dt.datetime.now(dt.UTC), code))
        with contextlib.suppress(OSError):
            write_atomically(self._own / f"green-{_short_hash(owner)}.json", content)
