"""Parsing other people's Python, from any thread and without its warnings."""

import ast
import contextlib
import gc
import threading
import warnings
from collections.abc import Iterator

SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda)
# The filters of `warnings` and the garbage collector belong to the whole process.
_TURN = threading.RLock()


@contextlib.contextmanager
def undisturbed() -> Iterator[None]:
    """Hold off other parsers, warnings and the garbage collector.

    A collection lets other threads in, and one that parses too breaks CPython 3.11's parser.
    """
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


def statements(node: ast.AST, *, nested: bool = False) -> Iterator[ast.AST]:
    """Yield the statements of one scope, or with `nested` all. Far quicker than `ast.walk`."""
    for part in ("body", "orelse", "handlers", "finalbody", "cases"):
        for inner in getattr(node, part, ()):
            yield inner
            if nested or not isinstance(inner, SCOPES):
                yield from statements(inner, nested=nested)
