"""Fetch the source that a pylock.toml names: an sdist, an archive or a commit."""

import contextlib
import json
import shutil
import sys
import tarfile
import zipfile
import zlib
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from canary._util.errors import Trouble, Uninstallable
from canary._util.files import digest_of
from canary._util.threads import Once
from canary._util.words import without_credentials
from canary.resolve.releases import File, Releases
from canary.resolve.resolver import pylock
from canary.resolve.uv import Uv

# One of the tables `sdist`, `archive` and `vcs`, with a `url` and the name of its `package`.
# Or a `copy` of a local folder, with the `variables` that its build needs.
Source = dict[str, Any]


def _tree_digest(path: Path) -> str:
    files = sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]
    return repr([(file.relative_to(path).as_posix(), digest_of(file)) for file in files])


class Sources:
    def __init__(self, uv: Uv, releases: Releases) -> None:
        self._uv = uv
        self._releases = releases
        self._fetched: Once[Path] = Once()

    def identity(self, source: Source) -> str:
        """Identify the content. Nothing is fetched where a hash or a commit is known."""
        stated = source.get("commit-id") or source.get("hashes")
        content = stated or _tree_digest(self._fetch(source))
        return json.dumps([content, source.get("subdirectory")])

    def unpacked(self, source: Source) -> Path:
        """Return the folder to build, in a copy that no other build has touched."""
        fetched, top = self._fetch(source), self._uv.new_folder() / "source"
        inner: str = source.get("subdirectory", "")
        if fetched.is_dir():
            return shutil.copytree(fetched, top, symlinks=True) / inner
        try:
            _extract(fetched, top)
        except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError):
            raise Trouble(f"{without_credentials(source['url'])} is not a sound archive") from None
        match list(top.iterdir()):
            case [only] if only.is_dir():
                top = only
        return top / inner

    def _fetch(self, source: Source) -> Path:
        if "copy" in source:
            return Path(source["copy"])
        fetch = self._clone if "commit-id" in source else self._download
        return self._fetched.get(repr(source), lambda: fetch(source))

    def _download(self, source: Source) -> Path:
        name = unquote(urlsplit(source["url"]).path.rpartition("/")[2])
        target = self._uv.new_folder() / "archive"
        try:
            with target.open("wb") as file:
                file.writelines(self._releases.download(File(name, url=source["url"])))
        except Trouble:
            if unpacked := self._through_uv(source):
                return unpacked
            raise
        for algorithm, stated in source.get("hashes", {}).items():
            # blake2b stands for digests of several sizes.
            is_checkable = algorithm in ("md5", "sha256", "sha384", "sha512")
            if is_checkable and digest_of(target, algorithm) != stated.lower():
                raise Trouble(f"{name} does not have the hash that is stated for it")
        return target

    def _through_uv(self, source: Source) -> Path | None:
        """Fetch with the logins, proxies and certificates that only uv knows.

        It has no command to download. It unpacks into its cache, and then is kept from building.
        """
        folder, name = self._uv.new_folder(), source["package"]
        archive = {"url": source["url"], "hashes": source.get("hashes", {})}
        lock = pylock([{"name": name, "archive": archive}])
        (folder / "pylock.toml").write_text(lock, encoding="utf-8")
        with contextlib.suppress(Uninstallable):
            self._uv(
                *("pip", "sync", "--cache-dir", folder / "cache", "--target", folder / "unused"),
                *("--python", sys.executable, folder / "pylock.toml"),
                settings={"extra-build-dependencies": {name: [f"{name}<1", f"{name}>1"]}},
            )
        trees = folder.glob("cache/sdists-*/**/src")
        return min(trees, key=lambda tree: len(tree.parts), default=None)

    def _clone(self, source: Source) -> Path:
        folder, commit = self._uv.new_folder(), source["commit-id"]
        for arguments in (
            ("clone", "--no-checkout", "--", source["url"], "."),
            # The commit of a pull request is on no branch.
            ("fetch", "origin", commit),
            ("checkout", "--detach", commit),
            ("submodule", "update", "--init", "--recursive"),
        ):
            status, output = self._uv.run(["git", *arguments], folder, {"GIT_TERMINAL_PROMPT": "0"})
            if status and arguments[0] != "fetch":
                raise Trouble(f"cannot check out {without_credentials(source['url'])}", output)
        return folder


def _extract(archive: Path, target: Path) -> None:
    target.mkdir()
    if tarfile.is_tarfile(archive):
        with tarfile.open(archive) as tar:
            tar.extraction_filter = getattr(tarfile, "tar_filter", None)  # Since Python 3.11.4.
            tar.extractall(target)
        return
    with zipfile.ZipFile(archive) as zipped:
        for member in zipped.infolist():
            path = Path(zipped.extract(member, target))
            # zipfile drops the permission to execute.
            path.chmod(path.stat().st_mode | (member.external_attr >> 16) & 0o111)
