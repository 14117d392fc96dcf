"""Read the version that a git tag names."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from canary.project import git


def parse_version(text: str) -> Version | None:
    try:
        return Version(text)
    except InvalidVersion:
        return None


@dataclass(frozen=True)
class Scheme:
    """How a project spells its tags."""

    name: str
    prefix: str | None

    def version(self, tag: str) -> Version | None:
        """Read a tag: without a prefix, 1.2, v1.2, release-1.2, NAME-v1.2 or NAME/v1.2."""
        return next(iter(self.versions([tag])), None)

    def versions(self, tags: Iterable[str]) -> dict[Version, str]:
        """Give each version its tag. Of several, one with the project's name is the surest."""
        found = sorted((rank, tag, rest) for tag in tags for rank, rest in self._readings(tag))
        return {version: tag for _, tag, rest in found if (version := parse_version(rest))}

    def _readings(self, tag: str) -> Iterator[tuple[int, str]]:
        """Yield each ending of a tag that may be its version, and how sure a sign precedes it."""
        if self.prefix:
            yield from [(0, tag.removeprefix(self.prefix))] if tag.startswith(self.prefix) else ()
            return
        yield 1, tag
        for sign in re.finditer("[-_/@]", tag):
            start = canonicalize_name(tag[: sign.start()])
            if start.rpartition("/")[2] == canonicalize_name(self.name):
                yield 2, tag[sign.end() :]
            elif start in ("release", "rel"):
                yield 0, tag[sign.end() :]

    def local(self, folder: Path) -> dict[Version, str]:
        """Read the tags of the repository that `folder` belongs to."""
        listing = git.repository(folder) and git.ask(folder, "tag", "--list")
        return self.versions((listing or "").splitlines())

    def spell(self, version: Version) -> str:
        return f"{self.prefix or 'v'}{version}"
