"""Reading wheels and sdists, without running anything in them."""

import hashlib
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from packaging.metadata import RawMetadata, parse_email
from packaging.tags import Tag
from packaging.utils import canonicalize_name, parse_wheel_filename
from packaging.version import Version

from canary.api.distribution import installed_path
from release.errors import Refused

LARGEST_UNPACKED = 8 * 2**30


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _check_size(path: Path, unpacked: int) -> None:
    if unpacked > LARGEST_UNPACKED:
        raise Refused(f"{path.name} unpacks to more than {LARGEST_UNPACKED // 2**30} GiB")


def members(path: Path) -> Iterator[tuple[str, bytes]]:
    """Each file with its content. An sdist's names start below its one top folder."""
    if path.suffix == ".whl":
        with zipfile.ZipFile(path) as wheel:
            _check_size(path, sum(entry.file_size for entry in wheel.infolist()))
            yield from ((i.filename, wheel.read(i)) for i in wheel.infolist() if not i.is_dir())
        return
    with tarfile.open(path) as sdist:
        for member in sdist:
            _check_size(path, member.offset_data + member.size)
            if not member.isdir():
                file = sdist.extractfile(member) if member.isfile() else None
                yield member.name.partition("/")[2], file.read() if file else b""


@dataclass(frozen=True, eq=False)
class Archive:
    path: Path
    sha256: str
    files: tuple[str, ...]
    metadata: RawMetadata
    name: str
    version: Version
    # Empty for an sdist.
    tags: frozenset[Tag]

    def __str__(self) -> str:
        return self.path.name

    @property
    def installed(self) -> tuple[str, ...]:
        return tuple(map(installed_path, self.files))

    @property
    def extras(self) -> tuple[str, ...]:
        return tuple(map(canonicalize_name, self.metadata.get("provides_extra", ())))


def read(path: Path) -> Archive:
    is_wheel = path.suffix == ".whl"
    files, metadata = [], RawMetadata()
    try:
        for name, content in members(path):
            files.append(name)
            if re.fullmatch(r"[^/]+\.dist-info/METADATA" if is_wheel else "PKG-INFO", name):
                metadata = parse_email(content)[0]
        tags = parse_wheel_filename(path.name)[3] if is_wheel else frozenset()
        if "name" not in metadata or "version" not in metadata:
            raise ValueError("it has no metadata with a name and a version")
        name, version = canonicalize_name(metadata["name"]), Version(metadata["version"])
    except (ValueError, EOFError, zlib.error, zipfile.BadZipFile, tarfile.TarError) as error:
        raise Refused(f"{path.name} cannot be read: {error}") from None
    return Archive(path, sha256(path), tuple(files), metadata, name, version, tags)
