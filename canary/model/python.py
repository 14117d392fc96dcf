"""An interpreter, and which wheels and markers suit it."""

from dataclasses import dataclass
from functools import cached_property

from packaging import tags
from packaging.markers import Marker
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import Version


@dataclass(frozen=True)
class Python:
    path: str
    version: str
    # Tells apart two builds of one version.
    build: str
    free_threaded: bool = False

    @cached_property
    def minor(self) -> str:
        return ".".join(self.version.split(".")[:2])

    @cached_property
    def tags(self) -> frozenset[tags.Tag]:
        version = Version(self.version).release[:2]
        name = f"cp{version[0]}{version[1]}"
        abis = [name + ("t" if self.free_threaded else "")]
        return frozenset([*tags.cpython_tags(version, abis), *tags.compatible_tags(version, name)])

    def meets(self, requires_python: str | None) -> bool:
        try:
            return Version(self.version).base_version in SpecifierSet(requires_python or "")
        except InvalidSpecifier:
            return True  # Installers ignore a requirement that they cannot read.

    def selects(self, marker: Marker | None, extra: str = "", **chosen: set[str]) -> bool:
        return marker is None or marker.evaluate(
            {
                "python_version": self.minor,
                "python_full_version": self.version,
                "implementation_version": self.version,
                "extra": extra,
                **chosen,
            }
        )
