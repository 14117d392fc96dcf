"""Reporting what a process reads: the watched packages' files, and anything outside the cell."""

from __future__ import annotations

import os
import sys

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
_wrapped: list[bool] = []
# The programs that these modules start only describe the machine.
_DESCRIBING = ("platform", "ctypes.util", "uuid")
# Bound now, and out of sight of tools that replace a module's functions: tests mock these.
_calls = (os.fsdecode, os.getcwd, os.path.isabs, os.path.normpath)


def _once(event: str, **fields: object) -> None:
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


def _started(program: Any, arguments: Any, folder: Any = None) -> None:
    frame: Any = sys._getframe()
    while frame and frame.f_globals.get("__name__") not in _DESCRIBING:
        frame = frame.f_back
    if frame:
        return
    try:
        is_line = isinstance(arguments, (str, bytes, os.PathLike))
        words = tuple(map(_calls[0], [arguments] if is_line else arguments))
        program, folder = _calls[0](program or words[0]), _calls[0](folder or "")
        folder = folder if _calls[2](folder) else _calls[1]() + os.sep + folder
    except (OSError, TypeError, IndexError):
        program, words, folder = "", (), ""
    _once("started-program", program=program, words=words, folder=folder)


def _endpoint(event: str, address: Any) -> None:
    """Report a port, or a path outside the cell."""
    if isinstance(address, tuple):
        _once(event, at=str(address[1:2]))
    elif not str(address).startswith(_INSIDE):
        _once(event, at=str(address))


def _bound(_: object, address: Any) -> None:
    _endpoint("serving", address)
    if not _wrapped and (kind := getattr(sys.modules.get("socket"), "socket", None)):
        _wrapped.append(True)
        ask = kind.getsockname

        # Only by this call does anyone learn which port the system chose.
        def getsockname(self: Any) -> Any:
            _endpoint("serving", chosen := ask(self))
            return chosen

        kind.getsockname = getsockname


def install() -> None:
    listen(["open"], _opened)
    listen(["os.listdir", "os.scandir"], _listed)
    listen(["sqlite3.connect", "ctypes.dlopen"], _read)
    listen(["subprocess.Popen"], lambda *call: _started(*call[:3]))
    listen(["os.exec", "os.posix_spawn"], lambda *call: _started(*call[:2]))
    listen(["os.system"], lambda line: _started("sh", line))
    listen(["socket.bind"], _bound)
    listen(["socket.connect"], lambda _, address: _endpoint("connecting", address))
