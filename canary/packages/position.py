"""Tell where the version on a branch stands against the releases on an index."""

from collections.abc import Callable, Mapping
from enum import Enum, auto
from pathlib import Path

from packaging.utils import canonicalize_name
from packaging.version import Version

from canary.packages.distribution import Distribution
from canary.project.tags import parse_version
from canary.project.text import read_pyproject, table_at


class Position(Enum):
    SERVED = auto()
    YANKED = auto()
    # A development version, which is not meant for the index.
    BETWEEN = auto()
    # Missing from the index, and above or below its newest release.
    AHEAD = auto()
    SKIPPED = auto()


def position(version: Version, yanked: Mapping[Version, bool]) -> Position:
    """Place a version. `yanked` has every release on the index, and whether it is withdrawn."""
    if version in yanked:
        return Position.YANKED if yanked[version] else Position.SERVED
    if version.is_devrelease or version.local:
        return Position.BETWEEN
    return Position.AHEAD if all(version > other for other in yanked) else Position.SKIPPED


def identity(folder: Path, build: Callable[[], Distribution]) -> tuple[str, Version]:
    """Read a checkout's name and version from pyproject.toml, or else from a build of it."""
    stated = table_at(read_pyproject(folder), "project")
    if "name" in stated and (version := parse_version(str(stated.get("version")))):
        return canonicalize_name(stated["name"]), version
    built = build()
    return built.name, Version(built.version)
