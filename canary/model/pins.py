"""Wishes for versions, and the exact pins that answer them."""

import datetime as dt
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

Pins = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Trust:
    """Which files of a release may be installed."""

    # A package's name, its locked version if it is from an index, and the hashes of its files.
    hashes: tuple[tuple[str, str | None, frozenset[str]], ...] = ()
    # If set, a file of any other package must have been on its index since then.
    before: dt.datetime | None = None


@dataclass(frozen=True)
class Request:
    """How to choose versions. The empty request gives what `pip install` gives today."""

    # Requirements that stand in for the subject's own on the same packages.
    lifted: tuple[str, ...] = ()
    # Requirements that stand in for everybody's.
    overrides: tuple[str, ...] = ()
    constraints: tuple[str, ...] = ()
    # Further requirements. With `lowest`, these alone get their oldest release.
    direct: tuple[str, ...] = ()
    lowest: bool = False
    # Versions to keep unless something forces another.
    prefer: Pins = ()
    prereleases: tuple[str, ...] = ()
    wheels_only: tuple[str, ...] = ()
    # Constraints on the build requirements of whatever has no wheel.
    build_constraints: tuple[str, ...] = ()
    as_of: dt.datetime | None = None
    # Packages that `as_of` does not apply to.
    undated: tuple[str, ...] = ()
    # Resolve the tests' requirements along with the subject, where `prefer` settles nearly all.
    at_once: bool = False
    # What the tests bring, each with a requirement that stands in for its own on that package.
    uncapped: tuple[tuple[str, str], ...] = ()
    # Which files of the chosen releases may be installed. By default, all.
    trust: Trust | None = None


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    # The address of a package that is not from an index, with the commit if it has one.
    url: str | None
    # The hashes of its files, or its commit. None if nothing vouches for its content.
    content: str | None
    uploaded: dt.datetime | None = field(default=None, compare=False, repr=False)

    @property
    def label(self) -> str:
        """Its version. A branch often has that of its last release, so its commit is added."""
        if not self.url:
            return self.version
        commit = self.content if (self.content or "").isalnum() else None
        return f"{Version(self.version).public}+{(commit or 'url')[:7]}"

    @property
    def pin(self) -> str:
        return f"{self.name} @ {self.url}" if self.url else f"{self.name}=={self.version}"


@dataclass(frozen=True)
class Resolution:
    packages: tuple[Package, ...] = ()
    # The pylock.toml that installs exactly these.
    file: Path = field(default=Path(), compare=False)
    # The versions without the tests' requirements: what a user would get.
    for_users: Mapping[str, str] = field(default_factory=dict, compare=False)
    # As in the request: where the tests' requirements would have kept out what users get.
    uncapped: tuple[tuple[str, str], ...] = field(default=(), compare=False)

    @cached_property
    def versions(self) -> dict[str, str]:
        return {package.name: package.version for package in self.packages}

    def package(self, name: str) -> Package | None:
        return next((package for package in self.packages if package.name == name), None)

    @property
    def pins(self) -> Pins:
        """The versions that came from an index."""
        return tuple((p.name, p.version) for p in self.packages if not p.url)


def is_downward(good: str, bad: str) -> bool:
    """Whether the bad version is the older. A branch is the newer, whatever its number says."""
    is_branch = Version(bad).local and not Version(good).local
    return Version(bad) < Version(good) and not is_branch


def name_of(requirement: str) -> str:
    return canonicalize_name(Requirement(requirement).name)


def exactly(pins: Iterable[tuple[str, str]]) -> tuple[str, ...]:
    return tuple(f"{name}=={version}" for name, version in pins)
