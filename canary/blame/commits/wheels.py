"""Build a package's wheel at a commit."""

import contextlib
import datetime as dt
import hashlib
import os
import re
import tomllib
import zipfile
from pathlib import Path

from packaging.utils import canonicalize_name

from canary._util import cache, scratch
from canary._util.errors import Uninstallable, UsageError
from canary._util.files import write_atomically
from canary._util.threads import Once
from canary.blame.commits.clone import Clone
from canary.model.cell import Setup
from canary.packages import builder
from canary.packages.distribution import from_wheel
from canary.project import snapshot
from canary.resolve.uv import Uv

_BUILD_FILES = ("pyproject.toml", "setup.cfg", "setup.py")


def _declared_names(file: Path) -> list[str]:
    with contextlib.suppress(OSError, ValueError, AttributeError):
        text = file.read_text(encoding="utf-8", errors="replace")
        if file.suffix != ".toml":
            return re.findall(r"""(?im)(?:^|[(,])\s*name\s*=\s*["']?([\w.-]+)""", text)
        document = tomllib.loads(text)
        tables = (document.get("project"), document.get("tool", {}).get("poetry"))
        return [str(table.get("name")) for table in tables if isinstance(table, dict)]
    return []


def package_folder(tree: Path, package: str, hint: str) -> Path:
    """Find what to build. In a monorepo, that may move from one commit to the next."""

    def likelihood(file: Path) -> tuple[bool, bool, bool, int]:
        return (
            any(canonicalize_name(name) == package for name in _declared_names(file)),
            bool(hint) and file.parent == tree / hint,
            file.parent == tree or canonicalize_name(file.parent.name) == package,
            -len(file.parts),
        )

    files = sorted(file for name in _BUILD_FILES for file in tree.rglob(name) if file.is_file())
    if not files:
        raise Uninstallable("it holds no package")
    return max(files, key=likelihood).parent


class Wheels:
    def __init__(self, uv: Uv, clone: Clone, setup: Setup, package: str, hint: str) -> None:
        self._uv, self._clone, self._setup = uv, clone, setup
        self._package, self._hint = package, hint
        self._wheels: Once[Path] = Once()

    def at(self, sha: str) -> Path:
        """Return the wheel. It stays in the cache, so that a search can resume."""
        return self._wheels.get(sha, lambda: self._kept(sha))

    def _kept(self, sha: str) -> Path:
        ingredients = (sha, self._package, self._hint, self._setup.python, self._uv.build_variables)
        key = hashlib.sha256(ascii(ingredients).encode()).hexdigest()
        folder = cache.location() / "builds" / key
        kept = () if self._setup.settings.no_cache else folder.glob("[!.]*.whl")
        if not (wheel := next(filter(zipfile.is_zipfile, kept), None)):
            built = self._build(sha)
            write_atomically(wheel := folder / built.name, built.read_bytes())
        cache.note_use(folder)
        return wheel

    def _build(self, sha: str) -> Path:
        try:
            return self._build_as_of(sha, self._setup.settings.as_of)
        except Uninstallable as error:
            # Old code may need the build tools of its own time.
            [commit] = self._clone.describe([sha])
            with contextlib.suppress(Uninstallable):
                return self._build_as_of(sha, commit.date)
            raise error from None

    def _build_as_of(self, sha: str, when: dt.date | None) -> Path:
        tree = self._uv.new_folder() / "source"
        options = [f"--exclude-newer={when.isoformat()}"] if when else []
        try:
            self._clone.check_out(sha, tree)
            source = package_folder(tree, self._package, self._hint)
            snapshot.make_buildable(source)
            python = self._setup.python.path
            wheel = builder.build(self._uv, "wheel", source, python, *options, called="it")
        except UsageError as error:  # The file at fault is not the user's.
            raise Uninstallable(str(error).replace(f"{tree}{os.sep}", "")) from None
        finally:
            scratch.remove(tree)
        if (name := from_wheel(wheel).name) != self._package:
            raise Uninstallable(f"it builds {name}, and not {self._package}")
        return wheel
