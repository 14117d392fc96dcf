"""A cell: one build of the subject, one interpreter, exact pins and a selection of tests."""

import functools
import hashlib
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import Requirement

from canary.config.settings import Settings
from canary.model.pins import Resolution
from canary.model.python import Python
from canary.model.subject import Subject


@dataclass(frozen=True)
class Snapshot:
    folder: Path
    files: tuple[str, ...]
    digest: str
    # For a member of a workspace: its path there, and the files that belong to no member.
    place: str = ""
    shared: "Snapshot | None" = None


@dataclass(frozen=True)
class Suite:
    requirements: tuple[Requirement, ...] = ()
    # Where the requirements were found.
    sources: tuple[str, ...] = ()
    # Where pytest is to look, and where not, unless the user says so.
    paths: tuple[str, ...] = ()
    variables: tuple[tuple[str, str], ...] = ()
    # How the project runs its tests, if never with pytest.
    other_runner: str | None = None


@dataclass(frozen=True)
class Siblings:
    # The names of all that the subject or its tests use.
    used: frozenset[str] = frozenset()
    # Requirements on the wheels of those that the subject needs and no index can supply.
    unpublished: tuple[str, ...] = ()
    # Likewise for those that only the tests need, which never come from an index.
    for_tests: tuple[str, ...] = ()

    @property
    def built(self) -> tuple[str, ...]:
        return (*self.unpublished, *self.for_tests)


class Key(NamedTuple):
    """Names a cell's result."""

    # The subject and the tests.
    code: str
    # The pins, the interpreter and the settings.
    surroundings: str
    # Which of the tests ran, in which order and with how much time.
    selection: str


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
    # What the tests get from outside the cell, and the values in it that nothing may show.
    variables: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    hidden: tuple[str, ...] = field(default=(), repr=False)
    # The packages that `--with` names. Only there may a test requirement choose what users get.
    chosen: tuple[str, ...] = ()
    # Whether some lane runs the tests that are marked `live`.
    has_live_lane: bool = False
    # Whether to find out if a function of the subject is called. A stored pass does not say.
    watches_calls: bool = False

    def unbounded(self, name: str) -> tuple[str, ...]:
        """The subject's requirement without its bound.

        uv's override replaces the whole requirement, so the extras are carried over. Markers need
        not be: a dependency that is off for this interpreter is no upstream here.
        """
        requirement = self.subject.dependencies(self.python, self.test_extras).get(name)
        return (f"{name}[{','.join(sorted(requirement.extras))}]",) if requirement else ()

    @property
    def missing_secrets(self) -> list[str]:
        return [name for name in self.settings.secrets if name not in dict(self.variables)]

    @functools.cached_property
    def watched(self) -> tuple[str, ...]:
        """The packages whose imports are proved."""
        names = {self.subject.name, *self.subject.dependencies(self.python), *self.upstreams}
        return tuple(sorted(names))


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
            (setup.python, setup.variables),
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
