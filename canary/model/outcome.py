"""What one run of a cell showed."""

from dataclasses import dataclass, field
from enum import IntEnum, StrEnum
from typing import NamedTuple, Self

from canary._util.errors import Uninstallable

# Stands for the test in a failure of the process as a whole.
SESSION = "(session)"
COMMAND = "(command)"
INSTALL = "(install)"


class Phase(StrEnum):
    """How far a cell got."""

    RESOLVE = "resolve"
    BUILD = "build"
    INSTALL = "install"
    COLLECT = "collect"
    RUN = "run"


class Status(StrEnum):
    FAILED = "failed"
    PASSED = "passed"
    SKIPPED = "skipped"
    XFAILED = "xfailed"
    XPASSED = "xpassed"


class Kind(StrEnum):
    ERROR = "error"
    CRASH = "crash"
    TIMEOUT = "timeout"
    # It ran under the control's pins, and here it was skipped or not collected.
    LOST = "lost"
    DEPRECATION = "deprecation"


class Stage(IntEnum):
    """The steps of running a test, in order. They have the names that pytest gives them."""

    SESSION = 0
    COLLECT = 1
    SETUP = 2
    CALL = 3
    TEARDOWN = 4


class Trail(NamedTuple):
    """How far a test got before it failed."""

    stage: Stage
    # The tests' and the subject's frames, outermost first: each a function and a line in it.
    lines: tuple[tuple[str, int], ...]
    # The errors that led to its own, the first of them last.
    reasons: tuple[str, ...] = ()


class Shift(StrEnum):
    """How a test's failure differs from its failure under other pins."""

    EARLIER = "earlier"
    FURTHER = "further"
    # Another error, and nothing shows which of the two comes first.
    OTHER = "other"
    # It lacks a key or the network, so what lies beyond is not known.
    NO_ACCESS = "no-access"


@dataclass(frozen=True)
class Failure:
    # A test's id, or that of a file or folder that could not be collected.
    test: str
    error: str
    kind: Kind = Kind.ERROR
    # The subject's innermost line in the traceback, else the tests'.
    where: str | None = None
    # The installed packages in the traceback, innermost first.
    packages: tuple[str, ...] = ()
    # Whether it fails under the control's pins too. None where no control says.
    in_control: bool | None = None
    # Where it fails there in another way: how, and with which error.
    shift: Shift | None = None
    control_error: str | None = None


@dataclass(frozen=True)
class Deprecation:
    category: str
    message: str
    where: str
    test: str | None = None
    # The package that used the deprecated thing, unless the subject or a test did.
    caused_by: str | None = None


@dataclass(frozen=True)
class Imported:
    package: str
    version: str | None
    file: str


@dataclass(frozen=True)
class Outcome:
    phase: Phase = field(default=Phase.RUN, kw_only=True)
    # Ids in the order in which they were to run.
    collected: tuple[str, ...] = ()
    tests: dict[str, Status] = field(default_factory=dict)
    failures: tuple[Failure, ...] = ()
    # The whole text of each failure's errors.
    messages: dict[str, str] = field(default_factory=dict)
    trails: dict[str, Trail] = field(default_factory=dict)
    # Why each test, or file of tests, was skipped or is expected to fail.
    skips: dict[str, str] = field(default_factory=dict)
    # Why subtests were skipped, in tests that went on.
    skipped_subtests: dict[str, list[str]] = field(default_factory=dict)
    # The tests that a command ran with unittest or pytest. The command itself is one test.
    cases: dict[str, Status] = field(default_factory=dict)
    # Why no test ran, where the runner said.
    refusal: str | None = None
    # Failures that a pytest plugin ran again until they passed.
    flaky: tuple[Failure, ...] = ()
    deprecations: tuple[Deprecation, ...] = ()
    blocked: tuple[str, ...] = ()
    installed: dict[str, str] = field(default_factory=dict)
    imported: tuple[Imported, ...] = ()
    # Of the subject and its upstreams, those of which something was imported, read or run.
    reached: tuple[str, ...] = ()
    # Whether a function of the subject was called, where the setup watches for that.
    called: bool = False
    # Stamps of what it read outside the cell. None if that is not known.
    inputs: dict[str, str] | None = None
    # Packages of the tests that ran beside a version which they exclude, with their requirement.
    unmet: tuple[tuple[str, str], ...] = ()
    # Dependencies that imported a module which only the tests bring, perhaps for the tests' sake.
    borrowed: tuple[tuple[str, str], ...] = ()
    # Signs that the tests met other code than the pins name.
    doubts: tuple[str, ...] = ()
    # Installed packages that exclude this Python.
    unsupported: tuple[str, ...] = ()
    # Whether only the tests' requirements kept it from being installed.
    only_for_tests: bool = False
    # Whether a date ruled out releases that the install needed.
    is_dated: bool = False
    seconds: float = 0.0
    # Holds log.txt and pins.txt.
    folder: str = ""
    cached: bool = False

    @classmethod
    def of(cls, error: Uninstallable) -> Self:
        """Return the outcome of a cell that could not be installed."""
        return cls(
            phase=Phase(error.phase),
            failures=(Failure(INSTALL, str(error), packages=tuple(filter(None, [error.package]))),),
            messages={INSTALL: error.details},
            only_for_tests=error.only_for_tests,
            is_dated=error.is_dated,
        )

    @property
    def was_installed(self) -> bool:
        return self.phase in (Phase.COLLECT, Phase.RUN)

    def demand_installed(self) -> None:
        """For callers that have nothing to learn from a failed install."""
        if not self.was_installed:
            error, only = self.failures[0].error, self.only_for_tests
            raise Uninstallable(error, self.messages[INSTALL], only_for_tests=only)

    def count(self, *statuses: Status) -> int:
        return sum(status in statuses for status in self.tests.values())

    @property
    def passes(self) -> int:
        return self.count(Status.PASSED, Status.XPASSED)

    @property
    def ran_tests(self) -> bool:
        return bool(self.count(Status.PASSED, Status.FAILED, Status.XPASSED))

    @property
    def passed(self) -> bool:
        return self.ran_tests and not self.failures and not self.doubts
