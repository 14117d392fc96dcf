"""What a lane is, and what it hands over: its wishes for cells, and what it has to say."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto

from canary.model.cell import Setup
from canary.model.findings import Finding
from canary.model.pins import Pins, Request
from canary.packages.catalog import Catalog
from canary.project.project import Project


class Basis(Enum):
    """Where the pins of a control come from."""

    # The lane's own, which it then also keeps.
    LAST_GREEN = auto()
    LOCK = auto()
    # The dependencies as of the subject's commit or release.
    OWN_DATE = auto()
    # `fresh` if that passes, else its control, else `fresh` all the same.
    FRESH = auto()


@dataclass(frozen=True)
class Lane:
    """A rule for choosing versions, with all that sets its cells apart."""

    name: str
    plan: Callable[[Project, Catalog, Setup], "Plan"]
    # The first that runs is the control.
    controls: tuple[Basis, ...]
    # It runs when no lane is named.
    is_default: bool = False
    needs_lock: bool = False
    # Its cells get the network and the secrets. They are never retried, stored or excused.
    is_live: bool = False
    # An old release that fails is tried again with the dependencies of its own time.
    tries_own_time: bool = False
    # It cannot answer for an upstream that is not installed.
    needs_upstreams: bool = False
    # It tests another subject than the project's, so its requests mean nothing without its plan.
    has_own_subject: bool = False


def named(name: str) -> Lane:
    lane: Lane = importlib.import_module(f"canary.lanes.{name}").LANE
    return lane


@dataclass(frozen=True)
class Choice:
    lane: Lane
    setup: Setup
    request: Request
    # The versions that the cell is meant to test. The resolver may give others.
    wanted: Pins = ()
    # The one upstream that a matrix cell varies.
    varied: str | None = None
    # The cell stands for a user's install, where a build that fails is the end.
    as_users: bool = False
    # The tool picked these versions itself, so if they cannot be installed it only says so.
    optional: bool = False
    # The user has chosen the versions, so they are not what the lane's name says.
    is_chosen: bool = False
    # The control, with its name, where the user has chosen one.
    good: tuple[str, Request] | None = None

    @property
    def label(self) -> str:
        version = dict(self.wanted).get(self.varied or "")
        what = " ".join(filter(None, (self.varied, version)))
        return f"{self.lane.name} {what}".strip() + f" on {self.setup.python.minor}"


@dataclass
class Plan:
    choices: list[Choice] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
