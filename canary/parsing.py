"""Parsing other people's Python, from any thread and without its warnings."""

import ast
import contextlib
import gc
import threading
import warnings
from collections.abc import Iterator

# The filters of `warnings` and the garbage collector belong to the whole process.
_TURN = threading.RLock()


@contextlib.contextmanager
def undisturbed() -> Iterator[None]:
    """A collection lets other threads in, and one that parses too breaks CPython 3.11's parser."""
    with _TURN, warnings.catch_warnings(action="ignore"):
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            yield
        except (ValueError, RecursionError, MemoryError) as error:
            raise SyntaxError(str(error) or "it is nested too deeply") from None
        finally:
            if was_collecting:
                gc.enable()


def parse(code: str | bytes) -> ast.Module:
    with undisturbed():
        return ast.parse(code)
