"""Building the sdist, and wheels from that sdist, so that one commit gives the same bytes."""

import gzip
import os
import shutil
import tarfile
from dataclasses import dataclass
from pathlib import Path

from canary._util.errors import Uninstallable
from canary.resolve.uv import Uv
from release import archives
from release.archives import Archive
from release.errors import Refused
from release.source import Source


@dataclass(frozen=True)
class Built:
    """The files to publish."""

    sdist: Archive
    wheels: tuple[Archive, ...]
    # The wheel that was built here, whether or not it is among them.
    own: Archive

    @property
    def files(self) -> tuple[Archive, ...]:
        """Wheels first: in between, installers would otherwise build the sdist."""
        return (*self.wheels, self.sdist)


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


class Builder:
    def __init__(self, uv: Uv, source: Source) -> None:
        self._uv = uv
        self._source = source
        stated = os.environ.get("SOURCE_DATE_EPOCH", "")
        self._timestamp = int(stated) if stated.isdecimal() else source.timestamp

    def sdist(self, python: str) -> Archive:
        built = self._build("sdist", self._source.folder, python)
        target = self._uv.new_folder() / built.name
        _without_accidents(built, target, self._timestamp)
        return archives.read(target)

    def wheel(self, sdist: Archive, python: str) -> Archive:
        return archives.read(self._build("wheel", sdist.path, python))

    def brought(self, wheel: Path) -> Archive:
        """A wheel from elsewhere, copied so that it cannot change while the gates run."""
        return archives.read(Path(shutil.copy(wheel, self._uv.new_folder())))

    def _build(self, kind: str, source: Path, python: str) -> Path:
        out = self._uv.new_folder()
        try:
            self._uv(
                *("build", f"--{kind}", "--no-sources", "--no-create-gitignore"),
                # Users build with the build requirements of this minute.
                *("--refresh", "--python", python, "--out-dir", out, source),
                variables={"SOURCE_DATE_EPOCH": str(self._timestamp)},
            )
        except Uninstallable as error:
            cause = str(error).partition(" does not build: ")[2] or str(error)
            what = "the sdist" if kind == "sdist" else "a wheel from the sdist"
            raise Uninstallable(f"{what} does not build: {cause}", error.details) from None
        match list(out.glob("*.tar.gz" if kind == "sdist" else "*.whl")):
            case [built]:
                return built
            case _:
                raise Refused(f"the backend did not leave one {kind} of the standard form")
