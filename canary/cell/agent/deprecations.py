"""Noting the stack of each deprecation warning: its own line is often inside the upstream."""

from __future__ import annotations

import sys
import warnings

from . import settings
from .events import emit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any

_HIDDEN = (DeprecationWarning, PendingDeprecationWarning)
KINDS = (*_HIDDEN, FutureWarning)
_reported: set[object] = set()


def _stack() -> list[tuple[str, int]]:
    frames = []
    frame: FrameType | None = sys._getframe()
    while frame:
        frames.append((frame.f_code.co_filename, frame.f_lineno))
        frame = frame.f_back
    return frames[::-1]


def _issuer(frame: FrameType | None) -> str:
    """The file that called `warn`. Empty if compiled code did, as that has no frame."""
    calls_warn = frame and any("warn" in name.lower() for name in frame.f_code.co_names)
    return frame.f_code.co_filename if frame and calls_warn else ""


def report(warning: Any, test: str | None = None) -> None:
    frames = getattr(warning, "compat_canary_stack", None)
    if frames is None:
        return
    # Frames below the one that the warning names are the deprecated code itself.
    named = (warning.filename, warning.lineno)
    frames = frames[: frames.index(named) + 1] if named in frames else frames
    category, message = warning.category.__name__, str(warning.message)[:2000]
    identity = (category, message, tuple(f for f in frames if f[0].startswith(settings["ours"])))
    if identity not in _reported:
        _reported.add(identity)
        origin = {"frames": frames, "issuer": warning.compat_canary_issuer}
        emit("deprecation", category=category, message=message, test=test, **origin)


def install() -> None:
    # Unlike showwarning, this is also called while pytest records warnings.
    show = warnings._showwarnmsg  # type: ignore[attr-defined]
    display = warnings._showwarnmsg_impl  # type: ignore[attr-defined]
    # pytest switches these warnings on by itself, and hands over those that no test expected.
    unhide = not settings["pytest"] and not sys.warnoptions

    def note(warning: Any) -> None:
        if issubclass(warning.category, KINDS):
            warning.compat_canary_stack = _stack()
            warning.compat_canary_issuer = _issuer(sys._getframe().f_back)
            if not settings["pytest"]:
                report(warning)
        is_displayed = warnings._showwarnmsg_impl is display  # type: ignore[attr-defined]
        if not (unhide and is_displayed and issubclass(warning.category, _HIDDEN)):
            show(warning)

    warnings._showwarnmsg = note  # type: ignore[attr-defined]
    for kind in _HIDDEN if unhide else ():
        warnings.simplefilter("default", kind)
