"""Build and read wheels and sdists, and find the interpreters for them."""

from canary.packages import imports
from canary.packages.builder import build
from canary.packages.catalog import Catalog, open_catalog
from canary.packages.distribution import Archive, contents, from_archive
from canary.packages.position import Position, identity, position
from canary.resolve import pythons

__all__ = [
    "Archive",
    "Catalog",
    "Position",
    "build",
    "contents",
    "from_archive",
    "identity",
    "imports",
    "open_catalog",
    "position",
    "pythons",
]
