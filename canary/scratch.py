"""The temporary folder that holds one run's environments and copies."""

import contextlib
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import filelock

_PREFIX = "canary-"
_LOCK = "in-use.lock"


def _is_root() -> bool:
    return hasattr(os, "geteuid") and os.geteuid() == 0


def _base() -> Path:
    base = Path(tempfile.gettempdir()).resolve()
    # A server that root starts runs as another user, and some open up every folder above them.
    if _is_root() and not all(p.stat().st_mode & stat.S_IXOTH for p in (base, *base.parents)):
        return Path("/tmp").resolve()
    return base


def new_folder(parent: Path, prefix: str) -> Path:
    """A private folder. Under root, other users can pass through it but cannot list it."""
    folder = Path(tempfile.mkdtemp(prefix=prefix, dir=parent))
    if _is_root():
        folder.chmod(0o711)
    return folder


def remove(folder: Path) -> None:
    """Remove a folder, also where a test took away the permission to."""
    shutil.rmtree(folder, ignore_errors=True)
    if not folder.exists():
        return
    with contextlib.suppress(OSError):
        folder.chmod(stat.S_IRWXU)
        for parent, folders, files in os.walk(folder):
            for path in (Path(parent, name) for name in (*folders, *files)):
                if not path.is_symlink():
                    path.chmod(stat.S_IRWXU)
    shutil.rmtree(folder, ignore_errors=True)


def _clear_abandoned(base: Path) -> None:
    for lock in base.glob(f"{_PREFIX}*/{_LOCK}"):
        with contextlib.suppress(filelock.Timeout, OSError):
            if lock.parent.is_symlink() or lock.parent.lstat().st_uid != _user_id():
                continue
            with filelock.FileLock(lock, timeout=0):
                abandoned = lock.with_name("claimed").exists()
            if abandoned:
                remove(lock.parent)


def _user_id() -> int:
    return os.geteuid() if hasattr(os, "geteuid") else 0


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    """A folder for this run. What a killed run left behind is cleared along with it."""
    base = _base()
    folder = new_folder(base, _PREFIX)
    try:
        with filelock.FileLock(folder / _LOCK), ThreadPoolExecutor() as cleaners:
            # The lock's file exists just before it is held; this one only once it is.
            (folder / "claimed").touch()
            cleaners.submit(_clear_abandoned, base)
            try:
                yield folder
            finally:
                list(cleaners.map(remove, [path for path in folder.iterdir() if path.is_dir()]))
    finally:
        remove(folder)
