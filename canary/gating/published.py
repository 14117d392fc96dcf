"""Choose and download the releases that an index has."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from packaging.version import Version

from canary._util import cache
from canary.api.downloads import download
from canary.packages.distribution import Archive, from_archive
from canary.resolve.releases import File, Release, Releases


def below(releases: Iterable[Release], version: Version) -> list[Release]:
    """List the releases below `version`, highest first. Final ones lead, as users have those."""
    found = (release for release in releases if release.version < version and not release.yanked)
    return sorted(found, key=lambda r: (not r.version.is_prerelease, r.version), reverse=True)


def fetch(releases: Releases, file: File, folder: Path) -> Archive:
    """Put a file into `folder` under its own name, which an installer needs."""
    target = folder / Path(file.filename).name
    shutil.copyfile(download(releases, file, cache.location()), target)
    return from_archive(target)
