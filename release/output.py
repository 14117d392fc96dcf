"""Fill the output folder. What is in the way may be a half-done upload, so it is never lost."""

import contextlib
import datetime as dt
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from canary._util.errors import UsageError
from canary._util.files import digest_of, write_atomically
from canary.model.report import as_json
from release import manifest
from release.errors import Refused
from release.manifest import Manifest

if TYPE_CHECKING:  # `publish` runs without uv.
    from release.build import Built

EARLIER = ".earlier"
GUIDE = "migration-guide.md"


def attestations(file: Path) -> list[Path]:
    beside = file.parent.glob("*.*.attestation")
    return sorted(path for path in beside if path.name.startswith(f"{file.name}."))


def earlier(out: Path) -> Manifest | None:
    with contextlib.suppress(UsageError, Refused):
        return manifest.read(out)
    return None


def _keep(out: Path, paths: Iterable[Path]) -> None:
    (out / EARLIER).mkdir(exist_ok=True)
    stamp = f"{dt.datetime.now(dt.UTC):%Y%m%d-%H%M%S}-"
    folder = tempfile.mkdtemp(prefix=stamp, dir=out / EARLIER)
    for path in filter(Path.is_file, paths):
        shutil.copy2(path, folder)


def withdraw(out: Path, before: Manifest) -> None:
    """Keep `publish` from acting on an earlier pass."""
    if before.tag:
        _keep(out, (out / Path(name).name for name in (manifest.FILENAME, *before.hashes)))
    (out / manifest.FILENAME).unlink()


def leave(out: Path, built: "Built", report: Manifest, guide: str | None) -> None:
    """Put the files in place, and then the manifest that vouches for them."""
    if (before := earlier(out)) and before.files != report.files:
        withdraw(out, before)
    for archive in built.files:
        target = out / archive.path.name
        if target.exists() and (found := digest_of(target)) != archive.sha256:
            outdated = attestations(target)
            if outdated or not before or before.hashes.get(target.name) != found:
                _keep(out, [target, *outdated])
            for path in outdated:
                path.unlink()
        write_atomically(target, archive.path.read_bytes())
    (out / GUIDE).unlink(missing_ok=True)
    if guide:
        write_atomically(out / GUIDE, guide.encode())
    write_atomically(out / manifest.FILENAME, as_json(report))
