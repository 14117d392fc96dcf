"""The environments of a run, which its cells take turns in.

Between runs they are parked in the cache. Parking and fetching are renames, so they cost nothing,
two runs never get the same one, and one that a killed run had is gone from the cache. An
environment always returns to the path that it was made at, which its scripts name.
"""

import contextlib
import threading
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import msgspec

from canary._util import cache, scratch, threads
from canary.cell.store import Store
from canary.cell.venv import Inventory, Venv, create
from canary.model.pins import Package, Resolution
from canary.model.python import Python
from canary.resolve.uv import Uv

_INVENTORY = "inventory-1.msgpack"


class VenvPool:
    def __init__(self, uv: Uv, store: Store, jobs: int) -> None:
        self._uv = uv
        self._store = store
        # For each Python. The extra one is for a control that has little in common with the rest.
        self._most = jobs + 1
        self._base = scratch.base(near=store.folder)
        self._lock = threading.Lock()
        self._claims = contextlib.ExitStack()
        self._idle: dict[Python, list[Venv]] = {}
        if self._base == store.folder:
            scratch.clear_abandoned(self._base)

    @contextlib.contextmanager
    def holding(self, python: Python, resolution: Resolution, *, private: bool) -> Iterator[Venv]:
        """Lend an environment with these pins. No other cell ever uses a `private` one."""
        environment = None if private else self._reusable(python, frozenset(resolution.packages))
        if environment is None:
            with self._lock:
                home = self._claims.enter_context(scratch.folder_in(self._base))
            environment = Venv(create(python, home / "env", self._uv), self._uv)
        try:
            environment.install(resolution)
            yield environment
        finally:
            if not private:
                with self._lock:
                    self._idle[python].insert(0, environment)

    def get_ready(self, python: Python) -> None:
        """Inspect the parked ones ahead of need."""
        with self._lock, contextlib.suppress(OSError):
            for environment in self._idle_for(python):
                environment.inspect()

    def close(self) -> None:
        with self._claims:
            for python, idle in self._idle.items():
                for environment in idle[: self._most]:
                    with contextlib.suppress(OSError):
                        self._park(environment, self._store.parking(python))

    def _idle_for(self, python: Python) -> list[Venv]:
        if python not in self._idle:
            parked = self._store.parking(python).glob("*")
            self._idle[python] = list(filter(None, map(self._fetch, parked)))
        return self._idle[python]

    def _reusable(self, python: Python, wanted: frozenset[Package]) -> Venv | None:
        with self._lock:
            idle = self._idle_for(python)
            closest = max(idle, key=lambda e: (e.share_of(wanted), len(e.installed)), default=None)
            # Stripping one down is only worth it if no other is going to want it as it is.
            if not closest or (closest.share_of(wanted) < 0.25 and len(idle) < self._most):
                return None
            idle.remove(closest)
        with contextlib.suppress(OSError):
            if closest.inspect():
                threads.meanwhile(partial(scratch.remove, closest.keep_only(wanted)))
                return closest
        scratch.remove(closest.folder)
        return None

    def _park(self, environment: Venv, parking: Path) -> None:
        installed = environment.installed
        # Without a hash, the next run could meet other bytes under the same version.
        for name in [name for name, entry in installed.items() if not entry.package.content]:
            del installed[name]
        (environment.folder / _INVENTORY).write_bytes(msgspec.msgpack.encode(environment.inventory))
        cache.note_size(environment.folder, sum(entry.size for entry in installed.values()))
        parking.mkdir(parents=True, exist_ok=True)
        environment.folder.rename(parking / environment.folder.parent.name)

    def _fetch(self, parked: Path) -> Venv | None:
        with contextlib.suppress(OSError, msgspec.DecodeError):
            home = self._claims.enter_context(scratch.folder_in(self._base, parked.name))
            folder = parked.rename(home / "env")
            inventory = msgspec.msgpack.decode((folder / _INVENTORY).read_bytes(), type=Inventory)
            if inventory.folder == str(folder):
                return Venv(inventory, self._uv)
        return None
