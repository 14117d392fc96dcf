"""A virtual environment that holds exactly a cell's pins.

Files are copied from uv's cache, never linked, so a test that edits site-packages reaches neither
the cache nor another cell. Copying is slow, so a cell takes over an earlier cell's environment: it
keeps the packages that it wants and that are provably untouched, and deletes every other file.
"""

import base64
import contextlib
import csv
import hashlib
import os
import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from email.parser import BytesHeaderParser
from pathlib import Path

from packaging.utils import canonicalize_name

from canary._util import scratch
from canary.model.pins import Package, Resolution
from canary.model.python import Python
from canary.resolve.uv import Uv

# By path inside the environment.
Stamps = dict[str, tuple[int, int]]
# Two scans at once take longer than one after the other, as they hand the GIL back and forth.
_SCANNING = threading.Lock()


def _stamp(status: os.stat_result) -> tuple[int, int]:
    """Sum up a file's status, enough to notice a change. No program can set a ctime back."""
    looks = (status.st_size, status.st_mtime_ns, status.st_mode, status.st_uid)
    return hash(looks), status.st_ctime_ns


def _scan(top: Path) -> tuple[Stamps, list[str]]:
    """The files and the folders below `top`."""
    files, folders = {}, [""]
    for folder in folders:
        with os.scandir(f"{top}{os.sep}{folder}") as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    folders.append(f"{folder}{entry.name}{os.sep}")
                else:
                    files[folder + entry.name] = _stamp(entry.stat(follow_symlinks=False))
    return files, folders


def _parent(path: str) -> str:
    return path[: path.rfind(os.sep, 0, -1) + 1]


def _folders_of(files: Iterable[str]) -> set[str]:
    found, level = {""}, set(files)
    while level := set(map(_parent, level)) - found:
        found |= level
    return found


@dataclass(frozen=True)
class Installed:
    package: Package
    files: Stamps
    record: str
    size: int
    # Its top-level entries in site-packages.
    entries: frozenset[str]
    requires_python: str | None
    requires: tuple[str, ...]


@dataclass
class Inventory:
    """What was put into an environment."""

    python: Python
    folder: str
    site: str
    skeleton: Stamps
    installed: dict[str, Installed] = field(default_factory=dict)


def create(python: Python, folder: Path, uv: Uv) -> Inventory:
    uv("venv", "--quiet", "--no-project", "--allow-existing", "--python", python.path, folder)
    files, folders = _scan(folder)
    site = next(path for path in folders if Path(path).name == "site-packages")
    return Inventory(python, str(folder), site, files)


class Venv:
    def __init__(self, inventory: Inventory, uv: Uv) -> None:
        self.inventory = inventory
        self.installed = inventory.installed
        self.folder = Path(inventory.folder)
        self.site = self.folder / inventory.site
        self.programs = self.folder / ("Scripts" if os.name == "nt" else "bin")
        self.interpreter = self.programs / ("python.exe" if os.name == "nt" else "python")
        self._uv = uv
        # Its files and folders, if it has been inspected since its last use.
        self._found: set[str] | None = None

    def versions(self) -> dict[str, str]:
        """What is installed right now."""
        return {name: version for name, version, _ in self._dist_infos()}

    def files(self, name: str) -> list[str]:
        """A package's files as they were installed, relative to site-packages."""
        return self._in_site(self.installed[name].files if name in self.installed else ())

    def share_of(self, wanted: frozenset[Package]) -> float:
        """How much of what it holds is wanted, by size."""
        sizes = {entry.package: entry.size for entry in self.installed.values()}
        return sum(sizes.get(package, 0) for package in wanted) / (sum(sizes.values()) or 1)

    def inspect(self) -> bool:
        """Forget the packages that have been touched. False if it is past repair."""
        if self._found is not None:
            return True
        with _SCANNING:
            now, folders = _scan(self.folder)
        if not self.inventory.skeleton.items() <= now.items():
            return False
        claims = Counter(path for entry in self.installed.values() for path in entry.files)
        contested = {path for path, count in claims.items() if count > 1}
        for name, entry in list(self.installed.items()):
            if not contested.isdisjoint(entry.files) or not self._is_intact(entry, now):
                del self.installed[name]
        self._found = {*now, *folders}
        return True

    def _is_intact(self, entry: Installed, now: Stamps) -> bool:
        """Say whether a package's files are as they were installed.

        A chmod that changes nothing moves only the ctime. Then the recorded hash decides.
        """
        touched = [path for path, stamp in entry.files.items() if now.get(path) != stamp]
        if not touched:
            return True
        if any(now.get(path, (0,))[0] != entry.files[path][0] for path in touched):
            return False
        if entry.record in touched:
            return False
        hashes = dict(self._recorded(self.folder / entry.record))
        for path in touched:
            with (self.folder / path).open("rb") as file:
                digest = base64.urlsafe_b64encode(hashlib.file_digest(file, "sha256").digest())
            if hashes[path] != f"sha256={digest.decode().rstrip('=')}":
                return False
            entry.files[path] = now[path]
        return True

    def _recorded(self, record: Path) -> list[tuple[str, str]]:
        """Each file of a package, with its hash."""
        with record.open(encoding="utf-8", newline="") as lines:
            rows = filter(None, csv.reader(lines))
            return [(os.path.normpath(self.inventory.site + row[0]), row[1]) for row in rows]

    def keep_only(self, wanted: frozenset[Package]) -> Path:
        """After `inspect`, move all but the wanted packages into a folder to be deleted."""
        assert self._found
        found, self._found = self._found, None
        for name in [name for name, e in self.installed.items() if e.package not in wanted]:
            del self.installed[name]
        kept = set(self.inventory.skeleton).union(*(e.files for e in self.installed.values()))
        # An empty folder would be importable.
        needed = _folders_of(kept) | {self.inventory.site}
        rubbish = scratch.new_folder(self.folder.parent)
        for number, path in enumerate(found - kept - needed):
            if _parent(path) in needed:
                (self.folder / path).rename(rubbish / str(number))
        return rubbish

    def install(self, resolution: Resolution) -> None:
        missing = {p.name: p for p in resolution.packages if p.name not in self.installed}
        if not missing:
            return
        self._uv.sync(self.interpreter, resolution.file)
        for name, _, folder in self._dist_infos():
            if name in missing:
                self.installed[name] = self._describe(missing[name], folder)

    def _describe(self, package: Package, dist_info: Path) -> Installed:
        files, size, top = {}, 0, f"{self.folder}{os.sep}"
        for path, _ in self._recorded(dist_info / "RECORD"):
            with contextlib.suppress(FileNotFoundError):
                status = os.lstat(top + path)
                files[path], size = _stamp(status), size + status.st_size
        metadata = (dist_info / "METADATA").read_bytes().partition(b"\n\n")[0]
        headers = BytesHeaderParser().parsebytes(metadata)
        return Installed(
            package,
            files,
            str(dist_info.relative_to(self.folder) / "RECORD"),
            size,
            frozenset(file.partition("/")[0] for file in self._in_site(files)),
            headers["Requires-Python"] and str(headers["Requires-Python"]),
            tuple(map(str, headers.get_all("Requires-Dist", ()))),
        )

    def _in_site(self, paths: Iterable[str]) -> list[str]:
        site = self.inventory.site
        return [path[len(site) :].replace(os.sep, "/") for path in paths if path.startswith(site)]

    def _dist_infos(self) -> Iterator[tuple[str, str, Path]]:
        for path in self.site.glob("*.dist-info"):
            name, _, version = path.stem.rpartition("-")
            yield canonicalize_name(name), version, path
