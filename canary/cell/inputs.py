"""What a cell read from outside itself. A stored pass holds only while that stays the same."""

import hashlib
import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

Events = Mapping[str, Sequence[Mapping[str, Any]]]
# Past these, checking would cost more than it saves.
_MOST_FILES = 2000
_LARGEST_HASHED = 2**24
_PATH = re.compile(r"""(?:[A-Za-z]:\\|(?<![\w.])/)[^\s'";|&<>()]+""")
# What these report is the machine itself.
_DESCRIBING = ("uname", "ldconfig", "arch", "getconf", "lscpu", "nproc", "sysctl", "hostname", "id")


def stamp(name: str) -> str:
    """Stand for a file's content, a folder's names, or the absence of both."""
    path = Path(name)
    try:
        if path.is_dir():
            content = ascii(sorted(entry.name for entry in path.iterdir())).encode()
        elif path.is_file() and path.stat().st_size <= _LARGEST_HASHED:
            content = path.read_bytes()
        else:
            content = f"{path.stat().st_size} {path.stat().st_mtime_ns}".encode()
    except (OSError, ValueError):
        return ""
    return hashlib.sha256(content).hexdigest()


def are_unchanged(inputs: Mapping[str, str] | None) -> bool:
    return inputs is not None and all(stamp(name) == known for name, known in inputs.items())


def programs(events: Events, search_path: str) -> Iterator[str]:
    """The programs that the cell started, or tried to."""
    for event in events["started-program"]:
        name = event["program"]
        if os.sep in name or not name:
            yield os.path.normpath(Path(event["folder"], name))
        elif found := shutil.which(name, path=search_path):
            yield found


def _handed_over(events: Events) -> Iterator[str]:
    """The paths in the arguments of those programs."""
    for event in events["started-program"]:
        yield from _PATH.findall(" ".join(event["words"]))
        paths = (Path(event["folder"], word.rpartition("=")[2]) for word in event["words"])
        yield from map(os.path.normpath, filter(os.path.isfile, paths))


def of_run(
    events: Events,
    programs: Sequence[str],
    environment: Path,
    inside: tuple[str, ...],
    started: float,
) -> dict[str, str] | None:
    """Stamp each input. None if there is no telling what the result depends on."""
    if {e["at"] for e in events["connecting"]} - {e["at"] for e in events["serving"]}:
        return None  # A server that runs outside the cell.
    foreign = (path for path in map(Path, programs) if not path.is_relative_to(environment))
    if any(path.name not in _DESCRIBING for path in foreign):
        return None  # Nothing reports what a shell or another outside program reads.
    named = {*(event["path"] for event in events["read"]), *programs, *_handed_over(events)}
    outside = [name for name in named if not name.startswith((*inside, "/dev/"))]
    if len(outside) > _MOST_FILES:
        return None
    present = filter(os.path.exists, outside)
    if any(Path(name).stat().st_mtime > started for name in present):
        return None  # What the tests saw is gone already.
    return {name: stamp(name) for name in outside}
