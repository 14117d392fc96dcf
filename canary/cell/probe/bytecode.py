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
    from types import CodeType

# Installers compile quietly, so users never see these, and a warm cache would not show them.
_QUIET = [("ignore", None, kind, None, 0) for kind in (SyntaxWarning, DeprecationWarning)]
# Bound now, and out of sight of tools that replace a module's functions: tests mock these.
_calls = (open, os.replace, os.urandom, compile)


def _compile(source: bytes, path: str) -> CodeType:
    filters: list[object] = warnings.filters  # type: ignore[assignment]
    filters[:0] = _QUIET
    try:
        return _calls[3](source, path, "exec", dont_inherit=True)
    finally:
        for entry in _QUIET:
            if entry in filters:
                filters.remove(entry)


def _code(source: bytes, path: str, store: str) -> CodeType:
    open_file, replace, random_bytes, _ = _calls
    stored = store + blake2b(source, digest_size=20).hexdigest()
    try:
        with open_file(stored, "rb") as reader:
            code: CodeType = marshal.loads(reader.read())
        _imp._fix_co_filename(code, path)  # type: ignore[attr-defined]
    except (OSError, EOFError, ValueError, TypeError):
        code = _compile(source, path)
        partial = f"{stored}.{random_bytes(4).hex()}"
        try:
            with open_file(partial, "wb") as writer:
                writer.write(marshal.dumps(code))
            replace(partial, stored)
        except OSError:
            return code
    return code


def install(folder: str, site: str) -> None:
    if getattr(sys, "_xoptions", None) or "PYTHONNODEBUGRANGES" in os.environ:
        return  # Some of these change what the compiler makes.
    store = os.path.join(folder, f"{sys.flags.optimize}-")
    site += os.sep
    get_code, source_to_code = SourceFileLoader.get_code, SourceFileLoader.source_to_code

    def get_shared_code(self: SourceFileLoader, fullname: str) -> CodeType | None:
        # Type checkers and tracers hook in here to compile something else.
        is_plain = type(self) is SourceFileLoader and type(self).source_to_code is source_to_code
        if is_plain and self.path.startswith(site):
            return _code(self.get_data(self.path), self.path, store)
        return get_code(self, fullname)

    SourceFileLoader.get_code = get_shared_code  # type: ignore[method-assign, assignment]
