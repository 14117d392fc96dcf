"""Download files from an index, and keep them between runs."""

import hashlib
import tempfile
from pathlib import Path

from canary._util.errors import Trouble
from canary.packages.distribution import MB
from canary.resolve.releases import File, Releases

LARGEST_DOWNLOAD = 2048 * MB


def download(releases: Releases, file: File, cache: Path, most: int = LARGEST_DOWNLOAD) -> Path:
    """Download a file, or take it from the cache if the index states its hash."""
    folder, stated = cache / "archives", file.hashes.get("sha256", "").lower()
    if stated.isalnum() and (kept := folder / stated).is_file():
        kept.touch()
        return kept
    folder.mkdir(parents=True, exist_ok=True)
    digest = hashlib.sha256()
    # Named like an entry, so that the cache clears what a killed run leaves.
    with tempfile.TemporaryDirectory(prefix="0" * 16, dir=folder) as scratch:
        with (partial := Path(scratch, "file")).open("wb") as target:
            for chunk in releases.download(file):
                digest.update(chunk)
                target.write(chunk)
                if target.tell() > most:
                    raise Trouble(f"{file.filename} is larger than {most // MB} MB")
        if stated and stated != digest.hexdigest():
            raise Trouble(f"{file.filename} does not have the hash that the index states")
        return partial.replace(folder / digest.hexdigest())
