"""Telling the tool what happens, a JSON line at a time, so that a crash loses nothing."""

from __future__ import annotations

import os
import sys

from . import settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

_listeners: dict[str, list[Callable[..., None]]] = {}
# Bound now, and out of sight of tools that replace a module's functions: tests mock these.
_calls = (os.open, os.write, os.close)
_APPEND = os.O_WRONLY | os.O_APPEND | getattr(os, "O_BINARY", 0)
_ESCAPES = {code: f"\\u{code:04x}" for code in (*range(32), 34, 92, *range(0xD800, 0xE000))}


def _json(value: object) -> str:
    # The json module is off limits: importing it would change what the tests find loaded.
    if isinstance(value, dict):
        return "{" + ",".join(f"{_json(key)}:{_json(item)}" for key, item in value.items()) + "}"
    if isinstance(value, (list, tuple)):
        return "[" + ",".join(map(_json, value)) + "]"
    if value is None or isinstance(value, int):
        return "null" if value is None else str(value).lower()
    return '"' + str(value).translate(_ESCAPES) + '"'


def listen(names: Iterable[str], listener: Callable[..., None]) -> None:
    """Call `listener` with the arguments of these audit events. All share one hook, for speed."""

    def dispatch(name: str, arguments: tuple[Any, ...], listeners: Any = _listeners) -> None:
        if name in listeners:
            for each in listeners[name]:
                each(*arguments)

    if not _listeners:
        sys.addaudithook(dispatch)
    for name in names:
        _listeners.setdefault(name, []).append(listener)


def emit(event: str, **fields: object) -> None:
    open_file, write, close = _calls
    try:
        # Opened each time, because a daemon closes the files that it inherits.
        descriptor = open_file(settings["events"], _APPEND)
    except (PermissionError, FileNotFoundError):
        return  # A process that has become another user, or outlived its cell.
    try:
        write(descriptor, (_json({"event": event, **fields}) + "\n").encode())
    finally:
        close(descriptor)
