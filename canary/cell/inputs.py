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
    """The programs that the cell started, and the paths that it handed to them."""
    for event in events["started-program"]:
        program = event["program"] or event["line"].partition(" ")[0]
        yield from filter(None, [shutil.which(program, path=search_path)])
        yield from _PATH.findall(event["line"])


def of_run(
    events: Events, programs: Sequence[str], inside: tuple[str, ...], started: float
) -> dict[str, str] | None:
    """Stamp each input. None if there is no telling what the result depends on."""
    if events["connecting"] and not events["serving"]:
        return None  # A server that runs outside the cell.
    named = {*(event["path"] for event in events["read"]), *programs}
    outside = [name for name in named if not name.startswith((*inside, "/dev/"))]
    if len(outside) > _MOST_FILES:
        return None
    present = filter(os.path.exists, outside)
    if any(Path(name).stat().st_mtime > started for name in present):
        return None  # What the tests saw is gone already.
    return {name: stamp(name) for name in outside}
