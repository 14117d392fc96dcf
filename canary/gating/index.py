"""Ask an index for its releases."""

from canary.resolve import indexes
from canary.resolve.releases import File, Release, Releases

__all__ = ["File", "Release", "Releases", "indexes"]
