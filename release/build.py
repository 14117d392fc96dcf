"""Build the sdist, and wheels from that sdist, so that one commit gives the same bytes."""

import gzip
import os
import shutil
import tarfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Literal

from canary._util.errors import Trouble
from canary.gating.packages import Archive, Catalog, build, from_archive
from release.errors import Refused
from release.source import Export


@dataclass(frozen=True)
class Built:
    """The files to publish."""

    sdist: Archive
    wheels: tuple[Archive, ...]
    # The wheel that was built here, whether or not it is among them.
    own: Archive

    @property
    def files(self) -> tuple[Archive, ...]:
        """List the wheels first: between uploads, installers would otherwise build the sdist."""
        return (*self.wheels, self.sdist)

    @cached_property
    def installed(self) -> frozenset[str]:
        """List the files that any of the wheels installs."""
        return frozenset(file for wheel in self.wheels for file in wheel.files)

    @cached_property
    def folders(self) -> frozenset[PurePosixPath]:
        return frozenset(p for file in self.installed for p in PurePosixPath(file).parents)

    @cached_property
    def filenames(self) -> frozenset[str]:
        return frozenset(PurePosixPath(f).name for f in self.installed if ".dist-info/" not in f)


def _without_accidents(sdist: Path, target: Path, timestamp: int) -> None:
    """Repack without the times, owners and umask that setuptools and others record."""
    with (
        tarfile.open(sdist) as original,
        gzip.GzipFile(target, "wb", compresslevel=6, mtime=timestamp) as compressed,
        tarfile.open(fileobj=compressed, mode="w") as packed,
    ):
        for member in original:
            content = original.extractfile(member) if member.isfile() else None
            member.mtime, member.pax_headers = timestamp, {}
            member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
            member.mode = 0o755 if member.isdir() or member.mode & 0o100 else 0o644
            packed.addfile(member, content)


def _read(path: Path) -> Archive:
    try:
        return from_archive(path)
    except Trouble as error:
        raise Refused(str(error)) from None


class Builder:
    def __init__(self, catalog: Catalog, source: Export) -> None:
        self._uv = catalog.uv
        self._source = source
        stated = os.environ.get("SOURCE_DATE_EPOCH", "")
        self._timestamp = int(stated) if stated.isdecimal() else source.timestamp

    def sdist(self, python: str) -> Archive:
        built = self._build("sdist", self._source.folder, python)
        target = self._uv.new_folder() / built.name
        _without_accidents(built, target, self._timestamp)
        return _read(target)

    def wheel(self, sdist: Archive, python: str) -> Archive:
        return _read(self._build("wheel", sdist.path, python))

    def brought(self, wheel: Path) -> Archive:
        """Copy a wheel from elsewhere, so that it cannot change while the gates run."""
        return _read(Path(shutil.copy(wheel, self._uv.new_folder())))

    def _build(self, kind: Literal["wheel", "sdist"], source: Path, python: str) -> Path:
        called = "the sdist" if kind == "sdist" else "a wheel from the sdist"
        variables = {"SOURCE_DATE_EPOCH": str(self._timestamp)}
        # Users build with the build requirements of this minute.
        return build(
            self._uv, kind, source, python, "--refresh", called=called, variables=variables
        )
