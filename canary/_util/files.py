"""Writing files so that no reader meets half of one, or a stale one."""

import contextlib
import hashlib
import os
import shutil
from pathlib import Path

from canary._util.errors import UsageError


def write_atomically(path: Path, content: bytes) -> None:
    """Write a file so that readers see the old one or the new one, even after a crash."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        partial.write_bytes(content)
        if path.exists():
            shutil.copymode(path, partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def deliver(path: Path, content: bytes) -> None:
    """Write a file that the user asked for."""
    try:
        if path.exists() and not path.is_file():  # Such as /dev/stdout.
            path.write_bytes(content)
        else:
            write_atomically(path.resolve(), content)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None


def withdraw(*paths: Path) -> None:
    """Before a run: check that its results can be delivered, and remove the last ones.

    If the run is cut short, an earlier green must not be taken for its result.
    """
    with contextlib.ExitStack() as each:  # One that cannot be written must not spare the others.
        for path in paths:
            each.callback(_withdraw, path)


def _withdraw(path: Path) -> None:
    deliver(path, b"")
    if path.is_file() and not path.is_symlink():
        path.unlink()


def digest_of(path: Path, algorithm: str = "sha256") -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest()
