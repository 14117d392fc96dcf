"""Files from an index, kept between runs."""

import contextlib
import hashlib
import tempfile
import time
from pathlib import Path

from canary.api.distribution import MB
from canary.errors import Trouble
from canary.resolve.releases import File, Releases

LARGEST_DOWNLOAD = 2048 * MB
_KEPT_SECONDS = 30 * 24 * 3600


def _clear_unused(folder: Path) -> None:
    for path in folder.iterdir():
        with contextlib.suppress(OSError):
            if path.stat().st_mtime < time.time() - _KEPT_SECONDS:
                path.unlink()


def download(releases: Releases, file: File, cache: Path) -> Path:
    """Only a file whose hash the index states is taken from the cache."""
    folder, stated = cache / "archives", file.hashes.get("sha256", "").lower()
    if stated.isalnum() and (kept := folder / stated).is_file():
        kept.touch()
        return kept
    folder.mkdir(parents=True, exist_ok=True)
    _clear_unused(folder)
    digest = hashlib.sha256()
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        with (partial := Path(scratch, "file")).open("wb") as target:
            for chunk in releases.download(file):
                digest.update(chunk)
                target.write(chunk)
                if target.tell() > LARGEST_DOWNLOAD:
                    raise Trouble(f"{file.filename} is larger than {LARGEST_DOWNLOAD // MB} MB")
        if stated and stated != digest.hexdigest():
            raise Trouble(f"{file.filename} does not have the hash that the index states")
        return partial.replace(folder / digest.hexdigest())
