"""Which tag is being released, and which version it names."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version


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
        """Without a prefix: 1.2, v1.2, release-1.2, NAME-v1.2 or NAME/v1.2."""
        if self.prefix:
            return parse_version(tag[len(self.prefix) :]) if tag.startswith(self.prefix) else None
        ours = (canonicalize_name(self.name), "release", "rel")
        signs = re.finditer("[-_/@]", tag)
        rests = (tag[s.end() :] for s in signs if canonicalize_name(tag[: s.start()]) in ours)
        return next(filter(None, map(parse_version, (tag, *rests))), None)

    def versions(self, tags: Iterable[str]) -> dict[Version, str]:
        return {version: tag for tag in tags if (version := self.version(tag))}

    def spell(self, version: Version) -> str:
        return f"{self.prefix or 'v'}{version}"
