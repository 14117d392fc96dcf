"""Comparing two failures of one test: which of them let it get further."""

import re
from typing import NamedTuple

from canary.model.outcome import Failure, Kind, Outcome, Shift, Stage, Trail
from canary.model.sameness import lines_of, shape

_ABOUT_API = re.compile(r"(Import|ModuleNotFound|Attribute|Name|Syntax|Type)Error|\w+Warning")
_NO_KEY = re.compile(
    r"api[ _-]?key|(access|auth|bearer)[ _-]?(key|token)|credential|authenticat|unauthori[sz]ed"
    r"|\b(missing|no|needs?|requires?) (an? |the )?(key|token|secret|password)\b(?! ['\"])"
    r"|(?-i:\b[A-Z][A-Z0-9_]*_(KEY|TOKEN|SECRET|PASSWORD)\b)|NoRegion",
    re.IGNORECASE,
)
_NO_NETWORK = re.compile(r"blocked network access|(could not )?connect(ion)?\b|ConnectError", re.I)
# A name such as api_key also appears where it is the name that is wrong, and not its value.
_ABOUT_A_NAME = re.compile(
    r"(Import|ModuleNotFound|Attribute|Name)Error|TypeError.* argument|AssertionError: assert "
)


def is_about_api(error: str) -> bool:
    return bool(_ABOUT_API.match(error))


class Stop(NamedTuple):
    """A failure, with the outcome that holds its whole message and its trail."""

    failure: Failure
    outcome: Outcome

    @property
    def trail(self) -> Trail | None:
        return self.outcome.trails.get(self.failure.test)

    @property
    def root(self) -> str:
        """The error that it began with, before any library wrapped it."""
        return self.trail.reasons[-1] if self.trail and self.trail.reasons else self.failure.error

    @property
    def is_for_want_of_access(self) -> bool:
        """Whether it lacks a key or the network, so that no release could get it further."""
        test, error, trail = self.failure.test, self.failure.error, self.trail
        said = "\n".join(
            [self.outcome.messages.get(test, error), *(trail.reasons if trail else ())]
        )
        text = "\n".join(lines_of(said, ()))
        is_cut_off = self.outcome.blocked and _NO_NETWORK.search(text)
        return bool(is_cut_off or _NO_KEY.search(text)) and not _ABOUT_A_NAME.match(error)


def _by_trail(now: Trail | None, then: Trail | None) -> Shift | None:
    if not (now and then):
        return None
    if now.stage != then.stage:
        return Shift.EARLIER if now.stage < then.stage else Shift.FURTHER
    for depth, (here, there) in enumerate(zip(now.lines, then.lines, strict=False)):
        if here != there:
            # Fixtures do not run in the order in which they are written.
            is_fixture = not depth and now.stage in (Stage.SETUP, Stage.TEARDOWN)
            if here[0] != there[0] or is_fixture:
                return None
            return Shift.EARLIER if here < there else Shift.FURTHER
    return None


def shift(now: Stop, then: Stop) -> Shift | None:
    """Say how a failure differs from another of the same test. None if it is the same."""
    if now.failure.kind is Kind.LOST:
        return Shift.EARLIER
    moved = _by_trail(now.trail, then.trail)
    if not moved and shape(now.failure.error) == shape(then.failure.error):
        return None
    if now.is_for_want_of_access:
        # Asking for the key sooner breaks nothing for those who have one.
        is_level = then.is_for_want_of_access or moved is Shift.EARLIER
        return Shift.NO_ACCESS if is_level else Shift.FURTHER
    if moved:
        return moved
    is_api_now, was_api = (is_about_api(stop.failure.error) for stop in (now, then))
    if then.is_for_want_of_access or (is_api_now and not was_api):
        return Shift.EARLIER
    if was_api and not is_api_now:
        return Shift.FURTHER
    return None if shape(now.root) == shape(then.root) else Shift.OTHER
