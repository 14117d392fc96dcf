"""A cell: one build of the subject, one interpreter, exact pins and a selection of tests."""

import functools
import hashlib
import os
import platform
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path

from canary import __version__
from canary.cell.masking import secrets_in
from canary.project.settings import Settings
from canary.project.snapshot import Snapshot
from canary.resolve.pythons import Python
from canary.resolve.resolver import Resolution
from canary.siblings import Siblings
from canary.store import Key
from canary.subject import Subject
from canary.suite import Suite
from canary.variables import CERTIFICATES, NETWORK, SYSTEM, inherited


@dataclass(frozen=True)
class Setup:
    """All of a cell but its pins. A cell and its control share one."""

    subject: Subject
    python: Python
    project: Snapshot
    settings: Settings
    test_requirements: tuple[str, ...]
    upstreams: tuple[str, ...]
    # The subject's extras that only the tests ask for.
    test_extras: tuple[str, ...] = ()
    live: bool = False
    # The only tests to run. Empty for all.
    selection: tuple[str, ...] = ()
    siblings: Siblings = field(default_factory=Siblings)
    suite: Suite = field(default_factory=Suite)
    # The packages that `--with` names. Only there may a test requirement choose what users get.
    chosen: tuple[str, ...] = ()
    # Whether some lane runs the tests that are marked `live`.
    has_live_lane: bool = False

    def unbounded(self, name: str) -> tuple[str, ...]:
        """The subject's requirement without its bound.

        uv's override replaces the whole requirement, so the extras are carried over. Markers need
        not be: a dependency that is off for this interpreter is no upstream here.
        """
        requirement = self.subject.dependencies(self.python, self.test_extras).get(name)
        return (f"{name}[{','.join(sorted(requirement.extras))}]",) if requirement else ()

    @functools.cached_property
    def watched(self) -> tuple[str, ...]:
        """The packages whose imports are proved."""
        names = {self.subject.name, *self.subject.dependencies(self.python), *self.upstreams}
        return tuple(sorted(names))

    @property
    def secrets(self) -> dict[str, str]:
        names = self.settings.secrets if self.live else ()
        return {name: os.environ[name] for name in names if os.environ.get(name, "").strip()}

    @property
    def hidden(self) -> list[str]:
        """The values that no log or report may show."""
        passed = [name for name, value in self.settings.env if value is None]
        return [*self.secrets.values(), *secrets_in(self.variables, passed)]

    @functools.cached_property
    def variables(self) -> dict[str, str]:
        """What the tests get from outside the cell."""
        # A proxy on loopback would take a keyless cell anywhere.
        network = NETWORK if self.live else CERTIFICATES if self.settings.allow_hosts else ()
        named = ((n, os.environ.get(n) if v is None else v) for n, v in self.settings.env)
        # The tool's own environment has programs, such as pytest, that are not the cell's.
        tools = Path(sys.executable).parent if sys.prefix != sys.base_prefix else None
        return {
            # With the same hashes, a rerun meets sets and parameters in the same order.
            "PYTHONHASHSEED": "0",
            "PYTHONUNBUFFERED": "1",
            "PYTHONFAULTHANDLER": "1",
            # Without it, AWS's SDKs ask the machine that they run on for its credentials.
            "AWS_EC2_METADATA_DISABLED": "true",
            **inherited((*SYSTEM, *network)),
            "PATH": os.pathsep.join(p for p in os.get_exec_path() if Path(p) != tools),
            **dict(self.suite.variables),
            **{name: value for name, value in named if value is not None},
            **self.secrets,
        }


@functools.cache
def _tool() -> str:
    """The version, and the code, which a checkout changes without it."""
    code = b"".join(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
    return f"{__version__} {hashlib.sha256(code).hexdigest()}"


def _digest(*ingredients: object) -> str:
    return hashlib.sha256(ascii(ingredients).encode()).hexdigest()[:24]


@dataclass(frozen=True)
class Cell:
    setup: Setup
    resolution: Resolution
    # An earlier run's order of tests, to repeat.
    order: tuple[str, ...] = ()

    @functools.cached_property
    def key(self) -> Key:
        """Equal for two cells only if nothing that could change the outcome differs."""
        setup, settings, subject = self.setup, self.setup.settings, self.setup.subject
        surroundings = (
            (_tool(), platform.platform(), setup.python, sorted(setup.variables.items())),
            (subject.extras, setup.watched, setup.live, setup.has_live_lane, settings.allow_hosts),
            [p for p in self.resolution.packages if p.name != subject.name],
            (settings.command, settings.pytest_args, setup.suite.paths),
            # They decide which packages the subject may import.
            sorted(re.split(r"[^\w.,\[\]-]", line)[0] for line in setup.test_requirements),
        )
        return Key(
            _digest(subject.name, subject.digest, setup.project.digest),
            _digest(*surroundings),
            _digest(self.order, setup.selection, settings.timeout),
        )

    @property
    def is_repeatable(self) -> bool:
        """Whether the key covers everything, so that a pass may be reused in a later run."""
        setup = self.setup
        is_hashed = all(p.content or p.name == setup.subject.name for p in self.resolution.packages)
        return is_hashed and not setup.live and not setup.settings.allow_hosts

    @property
    def pins(self) -> str:
        """In requirements format."""
        subject = self.setup.subject
        built = f"# {subject}, built from {subject.folder}"
        lines = (
            built if package.name == subject.name and subject.folder else package.pin
            for package in self.resolution.packages
        )
        return "".join(f"{line}\n" for line in lines)
