"""Ask an index for its releases."""

from canary.resolve import indexes
from canary.resolve.releases import Release, Releases

__all__ = ["Release", "Releases", "indexes"]
