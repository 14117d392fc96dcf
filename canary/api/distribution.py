"""The files and metadata of one release. A wheel is read where it lies, and never unpacked."""

import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

from packaging.metadata import RawMetadata, parse_email
from packaging.utils import canonicalize_name

from canary._util.errors import Trouble

MB = 1024 * 1024
LARGEST_FILE = 16 * MB
LARGEST_SOURCE = 1024 * MB


@dataclass(frozen=True, eq=False)
class Distribution:
    metadata: RawMetadata
    # How to open each file, by its path in site-packages.
    files: Mapping[str, Callable[[], IO[bytes]]]
    # Finds the name and the text of its changelog, which may take a download.
    changelog: Callable[[], tuple[str, str] | None] = lambda: None

    @property
    def name(self) -> str:
        return canonicalize_name(self.metadata.get("name", ""))

    @property
    def version(self) -> str:
        return self.metadata.get("version", "")

    def __str__(self) -> str:
        return f"{self.name} {self.version}".strip()

    def read(self, file: str) -> bytes | None:
        """None for a file that is too large to be anybody's source."""
        try:
            with self.files[file]() as opened:
                content = opened.read(LARGEST_FILE + 1)
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise Trouble(f"{file} in {self} cannot be read: {error}") from None
        return content if len(content) <= LARGEST_FILE else None


def installed_path(file: str) -> str:
    """Where a wheel's file lies in site-packages."""
    return re.sub(r"^[^/]+\.data/(pure|plat)lib/", "", file)


def _described(files: Mapping[str, Callable[[], IO[bytes]]], name: str) -> Distribution:
    bare = Distribution({"name": name}, files)
    found = [file for file in files if re.fullmatch(r"[^/]+\.dist-info/METADATA", file)]
    if len(found) != 1:
        return bare
    return Distribution({**bare.metadata, **parse_email(bare.read(found[0]) or b"")[0]}, files)


def from_wheel(path: Path, filename: str = "") -> Distribution:
    filename = filename or path.name
    try:
        wheel = zipfile.ZipFile(path)
    except zipfile.BadZipFile as error:
        raise Trouble(f"{filename} is no wheel: {error}") from None
    entries = [entry for entry in wheel.infolist() if not entry.is_dir()]
    if sum(e.file_size for e in entries if e.filename.endswith((".py", ".pyi"))) > LARGEST_SOURCE:
        raise Trouble(f"{filename} holds more than {LARGEST_SOURCE // MB} MB of source")
    files = {installed_path(entry.filename): partial(wheel.open, entry) for entry in entries}
    return _described(files, filename.partition("-")[0])


def from_folder(root: Path, files: Iterable[str], name: str) -> Distribution:
    """`root` is to the files what site-packages would be."""
    return _described({file: partial(io.FileIO, root / file) for file in files}, name)
