"""What can go wrong, sorted by whose fault it is."""

import difflib
from collections.abc import Iterable
from typing import Self


class UsageError(Exception):
    """A wrong call or configuration. The message names the key or flag, and the fix."""


class Interrupted(Exception):
    """The run is being stopped, so no more processes are started."""


class Obstacle(Exception):
    """Something kept a cell from running. `details` is the full output behind the message."""

    def __init__(self, message: str, details: str = "") -> None:
        super().__init__(message)
        self.details = details or message


class Trouble(Obstacle):
    """The index, the machine or an interpreter is at fault, and no package."""


class Uninstallable(Obstacle):
    """The packages themselves cannot be installed."""

    phase = "install"

    def __init__(
        self, message: str, details: str = "", *, package: str = "", only_for_tests: bool = False
    ) -> None:
        super().__init__(message, details)
        # The one at fault, where that is known.
        self.package = package
        # Whether only the tests' requirements are at fault, which users never install.
        self.only_for_tests = only_for_tests

    def restated(self, message: str = "", *, only_for_tests: bool = False) -> Self:
        """Return a changed copy, as other threads may hold this one."""
        only = only_for_tests or self.only_for_tests
        return type(self)(
            message or str(self), self.details, package=self.package, only_for_tests=only
        )


class Conflict(Uninstallable):
    """No set of releases meets the requirements."""

    phase = "resolve"


class BuildFailed(Uninstallable):
    """A package that has no wheel does not build."""

    phase = "build"


class WrongPython(Obstacle):
    """The subject does not support the interpreter."""

    def __init__(self, requires: str) -> None:
        super().__init__(f"the subject needs Python {requires}")
        self.requires = requires


class NotApplicable(Obstacle):
    """A lane has nothing to work from, such as `pinned` without a lock."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """The fix for a mistyped word: the closest choice, or else all of them."""
    known = sorted(choices)
    if close := difflib.get_close_matches(word.lower().replace("_", "-"), known, n=1):
        return f"Did you mean {close[0]!r}?"
    return f"Choose from: {', '.join(known)}." if known else "There are none."
