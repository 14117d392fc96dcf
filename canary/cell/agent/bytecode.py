"""Compiling each installed file once per interpreter, for all cells.

Python checks a .pyc by the source's size and whole-second time, which two releases can share.
These are named by the hash of the source instead.
"""

from __future__ import annotations

import _imp
import marshal
import os
import sys
import warnings
from _blake2 import blake2b
from importlib.machinery import SourceFileLoader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType

# Installers compile quietly, so users never see these, and a warm cache would not show them.
QUIET: list[object] = [
    ("ignore", None, kind, None, 0) for kind in (SyntaxWarning, DeprecationWarning)
]
# Bound now, and out of sight of tools that replace a module's functions: tests mock these.
_calls = (open, os.replace, os.urandom, compile)
_store: list[str] = []


def _quietly(make: Callable[[], CodeType]) -> CodeType:
    filters: list[object] = warnings.filters  # type: ignore[assignment]
    filters[:0] = QUIET
    try:
        return make()
    finally:
        for entry in QUIET:
            if entry in filters:
                filters.remove(entry)


def shared(source: bytes, path: str, kind: str, make: Callable[[], CodeType]) -> CodeType:
    """The code that `make` compiles from `source`. `kind` names all else that shapes it."""
    open_file, replace, random_bytes, _ = _calls
    stored = _store[0] + blake2b(kind.encode() + b"\0" + source, digest_size=20).hexdigest()
    try:
        with open_file(stored, "rb") as reader:
            code: CodeType = marshal.loads(reader.read())
        _imp._fix_co_filename(code, path)  # type: ignore[attr-defined]
    except (OSError, EOFError, ValueError, TypeError):
        code = _quietly(make)
        partial = f"{stored}.{random_bytes(4).hex()}"
        try:
            with open_file(partial, "wb") as writer:
                writer.write(marshal.dumps(code))
            replace(partial, stored)
        except OSError:
            return code
    return code


def is_installed() -> bool:
    return bool(_store)


def install(folder: str, site: str) -> None:
    if "no_debug_ranges" in sys._xoptions or "PYTHONNODEBUGRANGES" in os.environ:
        return  # The compiler then makes other code.
    _store.append(os.path.join(folder, f"{sys.flags.optimize}-"))
    site += os.sep
    get_code, source_to_code = SourceFileLoader.get_code, SourceFileLoader.source_to_code

    def get_shared_code(self: SourceFileLoader, fullname: str) -> CodeType | None:
        # Type checkers and tracers hook in here to compile something else.
        is_plain = type(self) is SourceFileLoader and type(self).source_to_code is source_to_code
        if is_plain and self.path.startswith(site):
            path, source = self.path, self.get_data(self.path)
            return shared(
                source, path, "", lambda: _calls[3](source, path, "exec", dont_inherit=True)
            )
        return get_code(self, fullname)

    SourceFileLoader.get_code = get_shared_code  # type: ignore[method-assign, assignment]
