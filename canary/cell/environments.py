"""Virtual environments that hold exactly a cell's pins.

Files are copied from uv's cache, never linked, so a test that edits site-packages reaches neither
the cache nor another cell. Copying is slow, so within a run a cell takes over an earlier cell's
environment: it keeps the packages that it wants and that are provably untouched, and deletes
every other file.
"""

import contextlib
import csv
import os
import threading
from collections import Counter
from collections.abc import Iterator
from email.message import Message
from email.parser import BytesHeaderParser
from pathlib import Path

from packaging.utils import canonicalize_name

from canary import scratch
from canary.resolve.pythons import Python
from canary.resolve.resolver import Package, Resolution
from canary.resolve.uv import Uv

Stamps = dict[str, tuple[int, ...]]


def _stamps(folder: str, found: Stamps) -> Stamps:
    """Enough of each entry below `folder` to notice a change. No program can set a ctime back."""
    with os.scandir(folder) as entries:
        for entry in entries:
            status = entry.stat(follow_symlinks=False)
            if entry.is_dir(follow_symlinks=False):
                found[entry.path + os.sep] = ()
                _stamps(entry.path, found)
            else:
                found[entry.path] = (status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    return found


class Environment:
    def __init__(self, python: Python, folder: Path, uv: Uv) -> None:
        self.python = python
        self.folder = folder
        self.programs = folder / ("Scripts" if os.name == "nt" else "bin")
        self.interpreter = self.programs / ("python.exe" if os.name == "nt" else "python")
        self.packages: frozenset[Package] = frozenset()
        self._uv = uv
        uv("venv", "--quiet", "--no-project", "--allow-existing", "--python", python.path, folder)
        self.site = next(path.resolve() for path in folder.rglob("site-packages"))
        self._skeleton = _stamps(str(folder), {})
        self._installed: Stamps = {}
        self._files: dict[str, list[str]] = {}

    def versions(self) -> dict[str, str]:
        """What is installed right now."""
        return {name: version for name, version, _ in self._dist_infos()}

    def metadata(self) -> dict[str, Message]:
        parser = BytesHeaderParser()
        paths = {name: folder / "METADATA" for name, _, folder in self._dist_infos()}
        return {
            name: parser.parsebytes(path.read_bytes().partition(b"\n\n")[0])
            for name, path in paths.items()
        }

    def files(self, name: str) -> list[str]:
        """A package's files as they were installed, relative to site-packages."""
        prefix = f"{self.site}{os.sep}"
        inside = (path for path in self._files.get(name, ()) if path.startswith(prefix))
        return [path.removeprefix(prefix).replace(os.sep, "/") for path in inside]

    def keep_only(self, wanted: frozenset[Package]) -> bool:
        """Delete all but the untouched files of wanted packages. False if it is past repair."""
        now = _stamps(str(self.folder), {})
        if any(now.get(path) != stamp for path, stamp in self._skeleton.items()):
            return False
        claims = Counter(path for files in self._files.values() for path in files)
        self._files = {
            name: files
            for name in {package.name for package in self.packages & wanted}
            if (files := self._files.get(name))
            and all(claims[path] == 1 and now.get(path) == self._installed[path] for path in files)
        }
        kept = {*self._skeleton, *(path for files in self._files.values() for path in files)}
        # In reverse order a folder comes after its contents. An empty one would be importable.
        for path in sorted(now.keys() - kept, reverse=True):
            if not path.endswith(os.sep):
                Path(path).unlink()
            elif not any(Path(path).iterdir()):
                Path(path).rmdir()
        return True

    def install(self, resolution: Resolution) -> None:
        self._uv(
            *("pip", "sync", "--quiet", "--link-mode", "copy"),
            *("--python", self.interpreter, resolution.file),
        )
        self.packages = frozenset(resolution.packages)
        self._installed = _stamps(str(self.folder), {})
        for name, _, metadata in self._dist_infos():
            if name not in self._files and (metadata / "RECORD").is_file():
                with (metadata / "RECORD").open(encoding="utf-8", newline="") as record:
                    rows = filter(None, csv.reader(record))
                    paths = (os.path.normpath(f"{self.site}/{row[0]}") for row in rows)
                    self._files[name] = [path for path in paths if path in self._installed]

    def _dist_infos(self) -> Iterator[tuple[str, str, Path]]:
        for path in self.site.glob("*.dist-info"):
            name, _, version = path.stem.rpartition("-")
            yield canonicalize_name(name), version, path


class Environments:
    def __init__(self, uv: Uv, folder: Path) -> None:
        self._uv = uv
        self._folder = folder
        self._lock = threading.Lock()
        self._idle: list[Environment] = []

    @contextlib.contextmanager
    def holding(self, python: Python, resolution: Resolution) -> Iterator[Environment]:
        environment = self._reusable(python, frozenset(resolution.packages))
        if environment is None:
            environment = Environment(python, scratch.new_folder(self._folder, "env-"), self._uv)
        environment.install(resolution)
        yield environment
        with self._lock:
            self._idle.append(environment)

    def _reusable(self, python: Python, wanted: frozenset[Package]) -> Environment | None:
        with self._lock:
            fitting = [environment for environment in self._idle if environment.python == python]
            if not fitting:
                return None
            closest = max(fitting, key=lambda environment: len(environment.packages & wanted))
            self._idle.remove(closest)
        with contextlib.suppress(OSError):
            if closest.keep_only(wanted):
                return closest
        scratch.remove(closest.folder)
        return None
