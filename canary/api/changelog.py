"""Find a project's changelog, and what it says of some releases."""

import gzip
import itertools
import re
import tarfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

from packaging.version import InvalidVersion, Version

from canary._util.errors import Trouble
from canary.packages.distribution import LARGEST_FILE, LARGEST_SOURCE

NAME = re.compile(
    r"(docs?/(\w+/){0,2})?"
    r"(change[-_]?log|changes|(version[-_]?)?history|news|release[-_]?notes|releases|whats[-_]?new)"
    r"(/index)?(\.(md|rst|txt|markdown))?",
    re.I,
)
_VERSION = re.compile(r"(?<![\w.])v?(\d+(?:\.\d+)+(?:[-.]?(?:a|b|rc|post|dev)\d+)?)(?![\w.])")
RULE = re.compile(r"([-=~^+*#])\1{2,}\s*")
# A line that holds a version and at most a date or a short remark.
_BARE_HEADING = re.compile(
    r"(?:\*\*|\[)?(?:(?:version|release) |v)?\d+(?:\.\d+)+\w{0,8}(?:\*\*|\])?"
    r"(?::|[ ,:]+[-(\[\d].{0,40})?(?:\*\*)?\s*",
    re.I,
)


def _fullest(found: dict[str, bytes]) -> tuple[str, str] | None:
    """Choose the longest changelog, as the others tend to be pointers to it."""
    name = max(found, key=lambda name: len(found[name]), default=None)
    return (name, found[name].decode("utf-8-sig", errors="replace")) if name else None


def in_folder(folder: Path) -> tuple[str, str] | None:
    paths = (path for pattern in ("*", "doc*/*", "doc*/*/*") for path in folder.glob(pattern))
    named = {path.relative_to(folder).as_posix(): path for path in paths}
    return _fullest(
        {n: p.read_bytes() for n, p in named.items() if NAME.fullmatch(n) and p.is_file()}
    )


def files_in_sdist(path: Path, is_wanted: Callable[[str], object]) -> dict[str, bytes]:
    """Nothing is unpacked, and the search ends after LARGEST_SOURCE bytes."""
    found, room = {}, 2 * LARGEST_FILE
    try:
        with tarfile.open(path, "r|gz") as sdist:
            for member in sdist:
                if member.offset_data + member.size > LARGEST_SOURCE:
                    break
                name = member.name.partition("/")[2]
                fits = member.isfile() and member.size <= min(room, LARGEST_FILE)
                if fits and is_wanted(name) and (file := sdist.extractfile(member)):
                    found[name] = file.read()
                    room -= member.size
    except (tarfile.TarError, zlib.error, gzip.BadGzipFile, EOFError) as error:
        raise Trouble(f"the sdist cannot be read: {error}") from None
    return found


def in_sdist(path: Path) -> tuple[str, str] | None:
    return _fullest(files_in_sdist(path, NAME.fullmatch))


def _headings(lines: list[str]) -> Iterator[tuple[int, str, str]]:
    """Return the line, the style and the title of each, in Markdown or reStructuredText."""
    is_code = False
    for number, (line, below) in enumerate(itertools.pairwise([*lines, ""])):
        is_code ^= line.lstrip().startswith("```")
        if is_code:
            continue
        if marked := re.match(r"(#+) +(.*)", line):
            yield number, marked[1], marked[2]
        elif line.strip() and not RULE.fullmatch(line) and RULE.fullmatch(below):
            yield number, below[0], line


def version_in(text: str) -> Version | None:
    try:
        return Version(found[1]) if (found := _VERSION.search(text)) else None
    except InvalidVersion:
        return None


def sections(text: str, old: str, new: str) -> str:
    """Return what it says of the releases after `old`, up to `new`.

    A section "Unreleased" stands in for a missing one on `new`.
    """
    lines, first, last = text.splitlines(), version_in(old), version_in(new)
    headings = {at: (style, title, version_in(title)) for at, style, title in _headings(lines)}
    bare = [at for at, line in enumerate(lines) if _BARE_HEADING.fullmatch(line)]
    if len(bare) > sum(version is not None for *_, version in headings.values()):
        headings = {at: ("bare", lines[at], version_in(lines[at])) for at in bare}
    unreleased = first == last or all(version != last for *_, version in headings.values())
    chosen: list[str] = []
    level, is_wanted = "", False
    for number, line in enumerate(lines):
        if number in headings:
            style, title, version = headings[number]
            # Some tools put patch releases one level down, so those start with their version.
            if version and (style == level or not level or _VERSION.match(title.lstrip("["))):
                level, is_wanted = style, bool(first and last and first < version <= last)
            elif re.search("unreleased|in development|upcoming", title, re.I):
                level, is_wanted = style, unreleased
            elif style == level or (style.startswith("#") and len(style) < len(level)):
                is_wanted = False
        chosen += [line] if is_wanted else []
    return "\n".join(chosen).strip()
