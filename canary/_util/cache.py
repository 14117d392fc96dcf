"""Keeping the cache within its limit, and `canary cache`. Last green pins are never cleared."""

import contextlib
import math
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from canary._util import scratch
from canary._util.errors import UsageError

_DEFAULT_LIMIT = "10GB"
_UNITS = {"kb": 10**3, "mb": 10**6, "gb": 10**9, "tb": 10**12}
_HASH = "[0-9a-f]" * 16
# Exact enough that nothing of the user's matches, whichever folder they made the cache.
KINDS = {
    "environments": f"projects/{_HASH}/environments/{_HASH}/canary-*",
    "bytecode": f"bytecode/{_HASH}",
    "results": f"results/{_HASH}*",
    "runs": f"projects/{_HASH}/runs/*",
    "archives": f"archives/{_HASH}*",
    "builds": f"builds/{_HASH * 4}",
    "repositories": f"repositories/{_HASH}",
}
# In a folder: its own modification time and its size. This file's time is that of its last use.
_SIZE = ".size"


@dataclass(frozen=True)
class Entry:
    kind: str
    path: Path
    size: int
    used: float


def location() -> Path:
    default = platformdirs.user_cache_dir("compat-canary", appauthor=False)
    return Path(os.environ.get("CANARY_CACHE_DIR") or default).resolve()


def limit() -> int:
    text = os.environ.get("CANARY_CACHE_LIMIT") or _DEFAULT_LIMIT
    found = re.fullmatch(r"(\d+(?:\.\d+)?) *([kmgt])b?", text.strip().lower())
    if not found:
        raise UsageError(f"CANARY_CACHE_LIMIT: expected a size such as 500MB or 2GB, got {text!r}")
    return int(float(found[1]) * _UNITS[f"{found[2]}b"])


def note_use(folder: Path) -> None:
    (folder / _SIZE).touch()


def note_size(folder: Path, size: int) -> None:
    note_use(folder)
    (folder / _SIZE).write_text(f"{folder.stat().st_mtime_ns} {size}")


def _measured(folder: Path) -> tuple[int, float]:
    """A folder's size and last use. It is walked only if it has changed."""
    note, status = folder / _SIZE, folder.stat()
    used = status.st_mtime
    with contextlib.suppress(OSError, ValueError):
        used = max(used, note.stat().st_mtime)
        changed, size = map(int, note.read_text().split())
        if changed == status.st_mtime_ns:
            return size, used
    paths = (f"{parent}/{name}" for parent, _, names in os.walk(folder) for name in names)
    size = sum(os.lstat(path).st_size for path in paths)
    with contextlib.suppress(OSError):
        note_size(folder, size)
    return size, used


def entries(cache: Path) -> Iterator[Entry]:
    for kind, pattern in KINDS.items():
        for path in cache.glob(pattern):
            with contextlib.suppress(OSError):  # Another run has taken it meanwhile.
                status = path.lstat()
                size, used = _measured(path) if path.is_dir() else (status.st_size, status.st_mtime)
                yield Entry(kind, path, size, used)


def _evict(path: Path) -> bool:
    with contextlib.suppress(OSError):
        if not path.is_dir():
            path.unlink()
            return True
        if not scratch.is_in_use(path):
            # Renamed first, so that no run takes it while it is half gone.
            scratch.remove(path.rename(path.with_name(path.name[:-4] + os.urandom(2).hex())))
            return True
    return False


def shrink(cache: Path, most: int, since: float = math.inf) -> int:
    """Clear what was used longest ago until `most` bytes are left. The result is those freed.

    The logs of runs that ended after `since` stay.
    """
    found = sorted(entries(cache), key=lambda entry: entry.used)
    total, freed = sum(entry.size for entry in found), 0
    for entry in found:
        is_kept = entry.kind == "runs" and entry.used >= since
        if (total - freed > most or not most) and not is_kept and _evict(entry.path):
            freed += entry.size
    return freed


def in_words(size: int) -> str:
    unit = next((unit for unit in ("tb", "gb", "mb") if size >= _UNITS[unit]), "kb")
    return f"{size / _UNITS[unit]:.1f} {unit.upper()}"
