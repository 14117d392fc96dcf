"""Reporting that a function of the subject was called, other than by its own import."""

from __future__ import annotations

import os
import sys

from . import settings
from .events import emit, listen

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_NAMES = settings["subject_names"]
_OWNERS = {name for root, name in settings["watched"].items() if root.split(".")[0] in _NAMES}
# In site-packages, and by way of the project's link, which pytest may take for a plugin.
_HOMES = tuple(home for home, name in settings["homes"].items() if name in _OWNERS)
_IS_FUNCTION = 1  # inspect.CO_OPTIMIZED
_state: set[str] = set()


def _is_subjects(frame: Any) -> bool:
    parts = str(getattr(frame.f_globals.get("__spec__"), "name", "")).split(".")
    is_test = any(p in ("test", "tests", "conftest") or p.startswith("test_") for p in parts[1:])
    return parts[0] in _NAMES and not is_test


def _is_importing(frame: Any) -> bool:
    is_body = not frame.f_code.co_flags & _IS_FUNCTION
    return is_body and frame.f_globals.get("__name__") != "__main__" and _is_subjects(frame)


def _profile(frame: Any, event: str, _: object) -> None:
    if "called" in _state:
        sys.setprofile(None)
    # A module's __getattr__ is how a lazy package imports.
    elif event == "call" and frame.f_code.co_name != "__getattr__" and _is_subjects(frame):
        while frame and not _is_importing(frame):
            frame = frame.f_back
        if not frame:
            _state.add("called")
            emit("called")


def _executed(code: Any) -> None:
    """Profiling slows everything, so it lasts from the subject's import to its first call."""
    if not _state and f"{getattr(code, 'co_filename', '')}{os.sep}".startswith(_HOMES):
        _state.add("watching")
        import threading

        threading.setprofile(_profile)
        sys.setprofile(_profile)


def install() -> None:
    listen(["exec"], _executed)
