"""What a file's source shows about the packages that it expects to find."""

from __future__ import annotations

import ast
import functools

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_open = open


@functools.lru_cache(maxsize=None)
def _text(file: str) -> str:
    try:
        with _open(file, encoding="utf-8-sig", errors="replace") as source:
            return source.read()
    except OSError:
        return ""


def quoting(file: str, name: str) -> list[str]:
    """The lines that hold the name, or that of a module inside it, as a string."""
    lines = _text(file).lower().replace("'", '"').replace("-", "_").splitlines()
    name = name.lower().replace("-", "_")
    return [line for line in lines if f'"{name}"' in line or f'"{name}.' in line]


def _imported(node: ast.AST, line: int) -> Iterator[str]:
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom) and not node.level:
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    is_apart = isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)) or (
        isinstance(node, ast.If)
        and any(word in ast.dump(node.test) for word in ("TYPE_CHECKING", "__main__"))
    )
    if not is_apart or node.lineno <= line <= node.end_lineno:  # type: ignore[attr-defined]
        for child in ast.iter_child_nodes(node):
            if not isinstance(child, ast.expr):
                yield from _imported(child, line)


@functools.lru_cache(maxsize=None)
def imported_with(file: str, line: int) -> frozenset[str]:
    """What a file imports on its way through a line: not in other functions, or just for types."""
    try:
        return frozenset(_imported(ast.parse(_text(file)), line))
    except (SyntaxError, ValueError):
        return frozenset()
