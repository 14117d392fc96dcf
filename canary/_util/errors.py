"""What can go wrong, sorted by whose fault it is."""

import difflib
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, replace
from typing import NamedTuple, Self


class UsageError(Exception):
    """A wrong call or configuration. The message names the key or flag, and the fix."""


class Interrupted(Exception):
    """The run is being stopped, so no more processes are started."""


@dataclass(eq=False)
class Obstacle(Exception):
    """Something kept a cell from running. `details` is the full output behind the message."""

    message: str
    details: str = ""

    def __post_init__(self) -> None:
        self.args = (self.message,)
        self.details = self.details or self.message


class Trouble(Obstacle):
    """The index, the machine or an interpreter is at fault, and no package."""


class Unrecognised(Trouble):
    """uv failed in words that are new to this tool, so nobody knows whose fault it is."""


@dataclass(eq=False)
class Uninstallable(Obstacle):
    """The packages themselves cannot be installed."""

    phase = "install"

    _: KW_ONLY
    # The one at fault, where that is known.
    package: str = ""
    # Its version, if it is from an index.
    version: str = ""
    # Why a build failed, without the words that say which.
    cause: str = ""
    # Whether only the tests' requirements are at fault, which users never install.
    only_for_tests: bool = False
    # Whether a date ruled out releases that were needed.
    is_dated: bool = False
    # Whether a file did not unpack, or had another hash than was stated.
    is_damaged: bool = False
    in_build_requirements: bool = False

    def restated(self, message: str = "", *, only_for_tests: bool = False) -> Self:
        """Return a changed copy, as other threads may hold this one."""
        only = only_for_tests or self.only_for_tests
        return replace(self, message=message or self.message, only_for_tests=only)


class Cap(NamedTuple):
    """The bound that one package, the holder, sets on another."""

    holder: str
    package: str
    bound: str


@dataclass(eq=False, kw_only=True)
class Conflict(Uninstallable):
    """No set of releases meets the requirements."""

    phase = "resolve"

    caps: tuple[Cap, ...] = ()
    # The Python that a package asks for, where this one will not do.
    requires_python: str = ""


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
    """Give the fix for a mistyped word: the closest choice, or else all of them."""
    known = sorted(choices)
    if close := difflib.get_close_matches(word.lower().replace("_", "-"), known, n=1):
        return f"Did you mean {close[0]!r}?"
    return f"Choose from: {', '.join(known)}." if known else "There are none."
