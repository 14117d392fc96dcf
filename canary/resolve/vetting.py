"""Narrow a resolution to the files that a lock names, or that are old enough to trust."""

import hashlib
import re
from collections.abc import Callable, Collection, Iterable
from typing import Any

from packaging.specifiers import SpecifierSet

from canary._util.errors import Trouble
from canary.model.pins import Trust

Entry = dict[str, Any]


def files_of(entry: Entry) -> list[Entry]:
    """Return the files of a package in a pylock.toml."""
    return [*entry.get("wheels", ()), *(entry[k] for k in ("sdist", "archive") if k in entry)]


def narrow(trust: Trust, entry: Entry, read: Callable[[Entry], Iterable[bytes]]) -> None:
    """Take from a package of a pylock.toml the files that must not be installed."""
    name, version = entry["name"], entry.get("version")
    locked = (h for n, v, h in trust.hashes if n == name and (not v or _is_same(v, version)))
    files = files_of(entry)
    if files and (hashes := next(locked, None)):
        kept = [file for file in files if _is_named(file, hashes, read)]
        fault = "has no file with a hash that the lock names. If that is right, lock again"
    elif trust.before and not _is_fixed(entry):
        dated = (file for file in files if "upload-time" in file)
        kept = [file for file in dated if file["upload-time"] <= trust.before]
        fault = f"has no file that is known to date from {trust.before:%Y-%m-%d} or before"
    else:
        return
    if not kept:
        raise Trouble(f"{name} {version} {fault}")
    if "wheels" in entry:
        entry["wheels"] = [file for file in entry["wheels"] if file in kept]
    if "sdist" in entry and entry["sdist"] not in kept:
        del entry["sdist"]


def _is_same(locked: str, found: str | None) -> bool:
    # ==1.0 also admits 1.0.0, and 1.0+anything.
    return found is None or SpecifierSet(f"=={locked}").contains(found, prereleases=True)


def _is_fixed(entry: Entry) -> bool:
    """Say whether it is on the user's own disk, or was asked for by its commit."""
    if vcs := entry.get("vcs"):
        asked = vcs.get("requested-revision", "")
        return bool(re.fullmatch(r"[0-9a-f]{40,}", asked))
    source = entry.get("archive") or entry.get("directory")
    return bool(source and source.get("url", "file:").startswith("file:"))


def _is_named(
    file: Entry, hashes: Collection[str], read: Callable[[Entry], Iterable[bytes]]
) -> bool:
    """Say whether the lock names a file's hash, and leave that in `file` for uv to check."""
    stated = file.get("hashes", {})
    algorithms = {text.partition(":")[0] for text in hashes}
    if not algorithms & stated.keys():
        digests = {algorithm: hashlib.new(algorithm) for algorithm in algorithms}
        for chunk in read(file):
            for digest in digests.values():
                digest.update(chunk)
        stated = {algorithm: digest.hexdigest() for algorithm, digest in digests.items()}
    if named := {a: digest for a, digest in stated.items() if f"{a}:{digest.lower()}" in hashes}:
        file["hashes"] = named
    return bool(named)
