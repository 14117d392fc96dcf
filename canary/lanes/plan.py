"""What a lane hands over: its wishes for cells, and what it has to say."""

from dataclasses import dataclass, field

from canary.cell.cell import Setup
from canary.findings import Finding
from canary.resolve.resolver import Pins, Request


@dataclass(frozen=True)
class Choice:
    lane: str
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
        return f"{self.lane} {what}".strip() + f" on {self.setup.python.minor}"


@dataclass
class Plan:
    choices: list[Choice] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
