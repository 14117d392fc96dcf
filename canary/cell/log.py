"""A cell's log: masked, and of bounded size however much the tests print."""

from collections import deque
from io import BufferedReader
from pathlib import Path
from typing import IO, cast

from canary._util.masking import Mask

KEPT_AT_EACH_END = 4 * 2**20
_CHUNK = 2**16


def write(stream: IO[bytes], path: Path, mask: Mask) -> None:
    """Append `stream` to the log until it ends."""
    tail: deque[bytes] = deque()
    head_size = tail_size = dropped = 0
    with path.open("ab", buffering=0) as log:
        while chunk := cast(BufferedReader, stream).read1(_CHUNK):
            if mask:
                # Whole lines, so that no secret is split between two chunks.
                chunk += b"" if chunk.endswith(b"\n") else stream.readline(KEPT_AT_EACH_END)
                chunk = mask(chunk.decode(errors="replace")).encode()
            if head_size < KEPT_AT_EACH_END:
                head_size += log.write(chunk)
                continue
            tail.append(chunk)
            tail_size += len(chunk)
            while tail_size - len(tail[0]) > KEPT_AT_EACH_END:
                dropped += len(tail[0])
                tail_size -= len(tail.popleft())
        if dropped:
            log.write(f"\n[compat-canary left out {dropped} bytes here]\n".encode())
        log.writelines(tail)


def ending(path: Path) -> str:
    with path.open("rb") as log:
        log.seek(max(path.stat().st_size - _CHUNK, 0))
        return log.read().decode(errors="replace")
