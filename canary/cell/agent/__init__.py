"""What runs inside a cell, where it is copied under the name `_compat_canary`.

It uses the standard library only, works from Python 3.8 and under `-W error`, and imports as
little as it can, because every Python process of the cell loads it.

PYTEST_DONT_REWRITE: it is imported before pytest starts.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

settings: dict[str, Any] = {}


def in_own_environment() -> bool:
    return bool(os.path.realpath(sys.prefix) == settings["prefix"])


def start(cell: dict[str, Any]) -> None:
    """Called as an interpreter starts: by a .pth file in the cell's, by sitecustomize in others."""
    if settings:
        return
    settings.update(cell)
    from . import bytecode, deprecations, guard, reads, witness

    if cell["allow_hosts"] is not None:
        guard.install(cell["allow_hosts"])
    witness.install()
    reads.install()
    if in_own_environment():
        deprecations.install()
        if cell["bytecode"]:
            bytecode.install(cell["bytecode"], cell["site"])
        if not cell["pytest"]:
            from . import runners

            runners.install()
        if cell["calls"]:
            from . import calls

            calls.install()
        if cell["borrowing"]:
            from . import borrowing

            borrowing.install()
