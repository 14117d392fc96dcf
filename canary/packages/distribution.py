"""Read the files and metadata of a wheel, an sdist or a folder, without running anything in it."""

import gzip
import io
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

from packaging.metadata import RawMetadata, parse_email
from packaging.requirements import InvalidRequirement, Requirement
from packaging.tags import Tag
from packaging.utils import canonicalize_name, parse_wheel_filename
from packaging.version import Version

from canary._util.errors import Trouble
from canary._util.files import digest_of
from canary.model.subject import Subject

MB = 1024 * 1024
LARGEST_FILE = 16 * MB
LARGEST_SOURCE = 1024 * MB
LARGEST_UNPACKED = 8192 * MB
METADATA = re.compile(r"[^/]+\.dist-info/METADATA")
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, gzip.BadGzipFile, EOFError)


@dataclass(frozen=True, eq=False)
class Distribution:
    """One release of a package."""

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

    @property
    def extras(self) -> tuple[str, ...]:
        return tuple(map(canonicalize_name, self.metadata.get("provides_extra", ())))

    @property
    def requirements(self) -> list[Requirement]:
        try:
            return list(map(Requirement, self.metadata.get("requires_dist", ())))
        except InvalidRequirement as error:
            raise Trouble(f"{self} declares a bad requirement: {error}") from None

    def __str__(self) -> str:
        return f"{self.name} {self.version}".strip()

    def content(self, file: str, most: int = -1) -> bytes:
        try:
            with self.files[file]() as opened:
                return opened.read(most)
        except (*_DAMAGE, RuntimeError) as error:
            raise Trouble(f"{file} in {self} cannot be read: {error}") from None

    def read(self, file: str) -> bytes | None:
        """Return a file's content, unless it is too large to be anybody's source."""
        content = self.content(file, LARGEST_FILE + 1)
        return content if len(content) <= LARGEST_FILE else None

    def source(self, module: str) -> bytes:
        """Return the code of a module, which is empty if it has none."""
        stem = module.replace(".", "/")
        found = (file for file in (f"{stem}/__init__.py", f"{stem}.py") if file in self.files)
        return next(map(self.content, found), b"")

    def as_subject(
        self,
        unpacked: Path = Path(),
        folder: Path | None = None,
        locator: str = "",
        digest: str = "",
    ) -> Subject:
        """Describe it as cells take it. Its modules lie in `unpacked`."""
        return Subject(
            name=self.name,
            version=self.version,
            folder=folder,
            locator=locator,
            digest=digest,
            offered_extras=self.extras,
            unpacked=unpacked,
            files=tuple(self.files),
            declared=tuple(self.metadata.get("requires_dist", ())),
            urls=(
                *self.metadata.get("project_urls", {}).items(),
                ("Home", self.metadata.get("home_page", "")),
            ),
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class Archive(Distribution):
    """A wheel or an sdist that was read to its end. An sdist has no `files` and no `tags`."""

    path: Path
    sha256: str
    # As the archive spells them.
    members: tuple[str, ...]
    parsed_version: Version
    tags: frozenset[Tag]

    def __str__(self) -> str:
        return self.path.name

    def unpack_modules(self, target: Path) -> Path:
        with zipfile.ZipFile(self.path) as zipped:
            for entry in zipped.infolist():
                entry.filename = _installed_path(entry.filename)
                if entry.filename.endswith(".py"):
                    zipped.extract(entry, target)
        return target


def _installed_path(file: str) -> str:
    """Say where a wheel's file lies in site-packages."""
    return re.sub(r"^[^/]+\.data/(pure|plat)lib/", "", file)


def _described(files: Mapping[str, Callable[[], IO[bytes]]], name: str) -> Distribution:
    bare = Distribution({"name": name}, files)
    found = [file for file in files if METADATA.fullmatch(file)]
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
    files = {_installed_path(entry.filename): partial(wheel.open, entry) for entry in entries}
    return _described(files, filename.partition("-")[0])


def from_folder(root: Path, files: Iterable[str], name: str) -> Distribution:
    """Read files to which `root` is what site-packages would be."""
    return _described({file: partial(io.FileIO, root / file) for file in files}, name)


def contents(path: Path) -> Iterator[tuple[str, bytes]]:
    """Yield each file of an archive with its content. An sdist's top folder is left out."""
    too_large = Trouble(f"{path.name} unpacks to more than {LARGEST_UNPACKED // 2**30} GiB")
    try:
        if path.suffix == ".whl":
            with zipfile.ZipFile(path) as wheel:
                if sum(entry.file_size for entry in wheel.infolist()) > LARGEST_UNPACKED:
                    raise too_large
                yield from ((i.filename, wheel.read(i)) for i in wheel.infolist() if not i.is_dir())
            return
        with tarfile.open(path) as sdist:
            for member in sdist:
                if member.offset_data + member.size > LARGEST_UNPACKED:
                    raise too_large
                if not member.isdir():
                    file = sdist.extractfile(member) if member.isfile() else None
                    yield member.name.partition("/")[2], file.read() if file else b""
    except _DAMAGE as error:
        raise Trouble(f"{path.name} cannot be read: {error}") from None


def from_archive(path: Path) -> Archive:
    """Read all of a wheel or an sdist, and raise Trouble if any of it is unsound."""
    is_wheel = path.suffix == ".whl"
    members, metadata = [], RawMetadata()
    try:
        for name, content in contents(path):
            members.append(name)
            if METADATA.fullmatch(name) if is_wheel else name == "PKG-INFO":
                metadata = parse_email(content)[0]
        tags = parse_wheel_filename(path.name)[3] if is_wheel else frozenset()
        if "name" not in metadata or "version" not in metadata:
            raise ValueError("it has no metadata with a name and a version")
        version = Version(metadata["version"])
    except ValueError as error:
        raise Trouble(f"{path.name} cannot be read: {error}") from None
    return Archive(
        metadata,
        from_wheel(path).files if is_wheel else {},
        path=path,
        sha256=digest_of(path),
        members=tuple(members),
        parsed_version=version,
        tags=tags,
    )
