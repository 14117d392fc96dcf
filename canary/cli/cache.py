"""`canary cache`: show what the cache holds, or clear it."""

from pathlib import Path

from canary._util import cache, packs
from canary._util.words import counted
from canary.cli.parser import Flags


def main(flags: Flags) -> int:
    folder, limit = cache.location(), cache.limit()
    if flags.get("clear"):
        print(f"cleared {cache.in_words(cache.shrink(folder, 0))}")
    if "unpack" in flags:
        print(f"unpacked {counted(packs.unpack(folder, Path(flags['unpack'])), 'pack')}")
    found = list(cache.entries(folder))
    sizes = {kind: sum(e.size for e in found if e.kind == kind) for kind in cache.KINDS}
    print(folder)
    for kind, size in {**sizes, "total": sum(sizes.values()), "limit": limit}.items():
        print(f"{kind:<13}{cache.in_words(size):>9}")
    return 0
