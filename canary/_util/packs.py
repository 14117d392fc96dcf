"""Carry last green pins and stored results from the machines of a run into one cache.

A pack comes from a machine that ran unknown code, so only plain files of known names leave it.
"""

import contextlib
import io
import os
import re
import tarfile
import time
from collections.abc import Iterator
from pathlib import Path

from canary._util.errors import UsageError
from canary._util.files import deliver

_CARRIED = re.compile(r"projects/[0-9a-f]{16}/green-[0-9a-f]{16}\.json|results/[\w-]+\.(json|txt)")
# Lists the results that the run found to be wrong, and that other packs still hold.
_DROPPED = "dropped.txt"
# No result holds for longer.
_OLDEST_RESULT = 7 * 24 * 3600


def _carried(cache: Path) -> set[str]:
    oldest = time.time() - _OLDEST_RESULT
    results = (path for path in cache.glob("results/*") if path.stat().st_mtime > oldest)
    paths = (*cache.glob("projects/*/green-*"), *results)
    return set(filter(_CARRIED.fullmatch, (p.relative_to(cache).as_posix() for p in paths)))


@contextlib.contextmanager
def packing(cache: Path, pack: Path) -> Iterator[None]:
    """Pack the cache's pins and results, and the logs of the work inside, however that ends."""
    before, earlier_runs = _carried(cache), set(cache.glob("projects/*/runs/*"))
    try:
        yield
    finally:
        content, after = io.BytesIO(), _carried(cache)
        with tarfile.open(fileobj=content, mode="w") as archive:
            dropped, entry = "\n".join(before - after).encode(), tarfile.TarInfo(_DROPPED)
            entry.size = len(dropped)
            archive.addfile(entry, io.BytesIO(dropped))
            for name in sorted(after):
                archive.add(cache / name, name)
            for run in set(cache.glob("projects/*/runs/*")) - earlier_runs:
                archive.add(run, f"logs/{run.name}")
        deliver(pack, content.getvalue())


def _members(pack: Path) -> Iterator[tuple[str, float, bytes]]:
    try:
        with tarfile.open(pack, "r:") as archive:
            for member in archive:
                is_wanted = member.name == _DROPPED or _CARRIED.fullmatch(member.name)
                if is_wanted and member.isfile() and (file := archive.extractfile(member)):
                    yield member.name, member.mtime, file.read()
    except tarfile.TarError as error:
        raise UsageError(f"--unpack: {pack} is not from `canary run --pack`: {error}") from None


def unpack(cache: Path, folder: Path) -> int:
    """Take in the packs below `folder`, and count them. Of two files the newer stays."""
    packs, dropped = sorted(folder.rglob("*.tar")), set[str]()
    for name, changed, content in (member for pack in packs for member in _members(pack)):
        path = cache / name
        if name == _DROPPED:
            dropped.update(filter(_CARRIED.fullmatch, content.decode(errors="replace").split()))
        elif not path.exists() or path.stat().st_mtime < changed:
            deliver(path, content)
            os.utime(path, (changed, changed))  # A result's age is that of its file.
    for name in dropped:
        (cache / name).unlink(missing_ok=True)
    return len(packs)
