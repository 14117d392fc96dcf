"""Temporary folders for one run. What a killed run left is cleared by the next."""

import contextlib
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from pathlib import Path

import filelock

from canary._util import warden

_PREFIX = "canary-"
_LOCK = ".in-use"
# The lock's file exists just before it is held; this one only once it is.
_CLAIM = ".claimed"
# A socket's path has 103 bytes on macOS. multiprocessing needs 32 below a cell's TMPDIR, which
# is 29 below the base.
_LONGEST_BASE = 103 - 32 - 29


def _is_root() -> bool:
    return hasattr(os, "geteuid") and os.geteuid() == 0


def _is_usable(folder: Path) -> bool:
    # A server that root starts runs as another user, and some open up every folder above them.
    return not _is_root() or all(p.stat().st_mode & stat.S_IXOTH for p in (folder, *folder.parents))


def _shortened(folder: Path) -> Path:
    """Take /tmp for a long path, such as macOS's own, unless that means another disk."""
    if os.name == "nt" or len(os.fsencode(folder)) <= _LONGEST_BASE:
        return folder
    short = Path("/tmp").resolve()
    is_as_good = os.access(short, os.W_OK) and short.stat().st_dev == folder.stat().st_dev
    return short if is_as_good else folder


def base(near: Path | None = None) -> Path:
    """Where temporary folders go. If it can, that is on the file system of `near`."""
    usual = Path(tempfile.gettempdir()).resolve()
    usual = _shortened(usual) if _is_usable(usual) else Path("/tmp").resolve()
    return (
        near if near and near.stat().st_dev != usual.stat().st_dev and _is_usable(near) else usual
    )


def new_folder(parent: Path, name: str | None = None) -> Path:
    """A private folder. Under root, other users can pass through it but cannot list it."""
    folder = parent / (name or os.urandom(4).hex())
    folder.mkdir(mode=0o700)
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


def using(folder: Path) -> filelock.BaseFileLock:
    """A lock that keeps other runs from clearing `folder`. It ends with the process."""
    return filelock.FileLock(folder / _LOCK, thread_local=False)


def is_in_use(folder: Path) -> bool:
    if not (folder / _LOCK).exists():
        return False
    try:
        with using(folder).acquire(timeout=0):
            return False
    except filelock.Timeout:
        return True


def marker(folder: Path) -> str:
    """The variable that the processes of this folder's run have."""
    return f"CANARY_RUN_{folder.name.removeprefix(_PREFIX).upper()}"


def _is_abandoned(folder: Path) -> bool:
    with contextlib.suppress(OSError):
        status = folder.lstat()
        is_own = status.st_uid == (os.geteuid() if hasattr(os, "geteuid") else 0)
        return is_own and stat.S_ISDIR(status.st_mode) and not is_in_use(folder)
    return False


def clear_abandoned(parent: Path) -> None:
    claimed = (claim.parent for claim in parent.glob(f"{_PREFIX}*/{_CLAIM}"))
    abandoned = list(filter(_is_abandoned, claimed))
    for folder in abandoned:
        warden.end_processes(marker=marker(folder))
    for folder in abandoned:
        _empty(folder)
        remove(folder)


def _empty(folder: Path) -> None:
    """The claim goes last, so that a removal which is cut short is finished by the next run."""
    with contextlib.suppress(OSError):
        for path in filter(Path.is_dir, folder.iterdir()):
            remove(path)


@contextlib.contextmanager
def folder_in(parent: Path, name: str | None = None) -> Iterator[Path]:
    folder = new_folder(parent, name or _PREFIX + os.urandom(4).hex())
    try:
        with using(folder):
            (folder / _CLAIM).touch()
            try:
                yield folder
            finally:
                _empty(folder)
    finally:
        remove(folder)
