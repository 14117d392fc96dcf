"""Reporting what a process reads: the watched packages' files, and anything outside the cell."""

from __future__ import annotations

import os

from . import settings
from .events import emit, listen

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# The interpreter is part of a cell's key, and the last three hold no files.
_INSIDE = (*settings["inside"], os.path.dirname(os.path.dirname(os.__file__)))
_INSIDE += ("/proc/", "/sys/", "/dev/")
_unreached: dict[str, str] = dict(settings["homes"])
_reported: set[object] = set()
# Bound now, and out of sight of tools that replace a module's functions: tests mock these.
_calls = (os.fsdecode, os.getcwd, os.path.isabs, os.path.normpath)


def _once(event: str, **fields: str) -> None:
    if (identity := (event, *fields.values())) not in _reported:
        _reported.add(identity)
        emit(event, **fields)


def _read(name: Any) -> None:
    decode, folder, is_absolute, normal = _calls
    try:
        path = decode(name)
        path = normal(path if is_absolute(path) else folder() + os.sep + path) + os.sep
    except (OSError, TypeError, ValueError):
        return  # A descriptor, or a name that the call itself will refuse.
    if not path.startswith(_INSIDE):
        _once("read", path=path[:-1] or os.sep)
    elif path.startswith(tuple(_unreached)):
        for home in [home for home in list(_unreached) if path.startswith(home)]:
            _once("reached", package=_unreached.pop(home, ""))


def _opened(name: Any, _: object, flags: int) -> None:
    if not flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
        _read(name)


def _listed(name: Any) -> None:
    # Looking into a package's folder is not yet reading it.
    if not str(name).startswith(_INSIDE) and _calls[2](str(name)):
        _read(name)


def _started(program: Any, arguments: Any, *_: object) -> None:
    words = [arguments] if isinstance(arguments, (str, bytes)) else list(arguments or ())
    _once("started-program", program=str(program or ""), line=" ".join(map(str, words)))


def install() -> None:
    listen(["open"], _opened)
    listen(["os.listdir", "os.scandir"], _listed)
    listen(["sqlite3.connect", "ctypes.dlopen"], _read)
    listen(["subprocess.Popen", "os.exec", "os.posix_spawn"], _started)
    listen(["os.system"], lambda line: _started(None, line))
    listen(["socket.bind"], lambda *_: _once("serving"))
    listen(["socket.connect"], lambda *_: _once("connecting"))
