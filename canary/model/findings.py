"""What a run has found, and the one rule that turns that into a status.

docs/verdicts.md lists the codes. A message is for people: nothing reads its wording.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Self


class Light(StrEnum):
    GREEN = "green"
    RED = "red"
    INCONCLUSIVE = "inconclusive"

    @property
    def exit_code(self) -> int:
        return {Light.GREEN: 0, Light.RED: 1, Light.INCONCLUSIVE: 3}[self]


def worst(lights: Iterable[Light]) -> Light:
    """Green takes evidence: with no lights at all, the result is inconclusive."""
    seen = set(lights)
    if Light.RED in seen:
        return Light.RED
    return Light.GREEN if seen == {Light.GREEN} else Light.INCONCLUSIVE


class Code(StrEnum):
    """The kinds of finding, each with its light. One without a light only informs."""

    light: Light | None

    def __new__(cls, value: str, light: Light | None = None) -> Self:
        code = str.__new__(cls, value)
        code._value_, code.light = value, light
        return code

    PASSED = "passed", Light.GREEN
    # Only in a shard's report: its cells of a lane were left out, and another shard has more.
    LEFT_TO_OTHER_SHARDS = "left-to-other-shards", Light.GREEN

    FAILED = "failed", Light.RED
    UNINSTALLABLE = "uninstallable", Light.RED
    BROKEN_EXAMPLE = "broken-example", Light.RED

    INFRASTRUCTURE = "infrastructure", Light.INCONCLUSIVE
    NOTHING_RAN = "nothing-ran", Light.INCONCLUSIVE
    OTHER_CODE_RAN = "other-code-ran", Light.INCONCLUSIVE
    SUBJECT_NOT_REACHED = "subject-not-reached", Light.INCONCLUSIVE
    UPSTREAM_NOT_REACHED = "upstream-not-reached", Light.INCONCLUSIVE
    VERSION_NOT_TESTED = "version-not-tested", Light.INCONCLUSIVE
    TESTS_UNINSTALLABLE = "tests-uninstallable", Light.INCONCLUSIVE
    TESTS_NEED_OTHER_VERSION = "tests-need-other-version", Light.INCONCLUSIVE
    NO_CONTROL = "no-control", Light.INCONCLUSIVE
    STALE_LOCK = "stale-lock", Light.INCONCLUSIVE
    MISSING_SECRET = "missing-secret", Light.INCONCLUSIVE
    LANE_CANNOT_RUN = "lane-cannot-run", Light.INCONCLUSIVE
    NOTHING_LEFT = "nothing-left", Light.INCONCLUSIVE
    UNPUBLISHED = "unpublished", Light.INCONCLUSIVE
    UNPROVEN_BOUND = "unproven-bound", Light.INCONCLUSIVE
    MISSING_SHARD = "missing-shard", Light.INCONCLUSIVE
    NO_REPORT = "no-report", Light.INCONCLUSIVE
    # From a report that was written before findings had codes.
    UNSPECIFIED = "unspecified", Light.INCONCLUSIVE

    HELD_BACK = "held-back"
    NOT_IMPORTED = "not-imported"
    NOT_RELEASED = "not-released"
    EXAMPLES_FIT = "examples-fit"
    CAP_OVERRULED = "cap-overruled"
    KNOWN_REACHES_USERS = "known-reaches-users"


@dataclass(frozen=True)
class Finding:
    code: Code
    message: str
    # The package that it is about.
    package: str | None = None
    # Set where it is about a lane as a whole, and not one cell.
    lane: str | None = None
    # FILE:LINE, from the project's folder.
    where: str | None = None
    status: Light | None = field(init=False, default=None)

    def __post_init__(self) -> None:
        object.__setattr__(self, "status", self.code.light)

    @property
    def is_problem(self) -> bool:
        """Whether it keeps a run from being green, other than by the tests' own result."""
        return self.status not in (None, Light.GREEN) and self.code is not Code.FAILED


def status_of(findings: Iterable[Finding]) -> Light:
    """Red if any finding is. Green if something passed and nothing is in doubt."""
    return worst(finding.status for finding in findings if finding.status)
