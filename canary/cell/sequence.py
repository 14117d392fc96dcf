"""Placing a line of a traceback by when it runs, which is not always where it is written."""

import ast
import re
from pathlib import Path

from canary._util import parsing

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_EXPECTS = re.compile(r"raises|warns|deprecated_call|assert", re.IGNORECASE)


def _checks_at_its_end(node: ast.AST) -> bool:
    """Whether it is a block like `with pytest.raises(...)`, which fails after its body."""
    items = node.items if isinstance(node, ast.With | ast.AsyncWith) else ()
    calls = (item.context_expr for item in items if isinstance(item.context_expr, ast.Call))
    return any(_EXPECTS.search(ast.unparse(call.func)) for call in calls)


def _statement_at(parent: ast.AST, line: int) -> ast.stmt | None:
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, ast.stmt):
            if node.lineno <= line <= (node.end_lineno or 0):
                return node
        elif isinstance(node, ast.ExceptHandler | ast.match_case) and (
            found := _statement_at(node, line)
        ):
            return found
    return None


def parsed(file: str) -> ast.AST | None:
    try:
        return parsing.parse(Path(file).read_bytes())
    except (OSError, SyntaxError, ValueError, RecursionError):
        return None


def position(tree: ast.AST | None, line: int) -> tuple[int, int]:
    """Return the first line of its function, or 0, and a line that orders it in that function."""
    function, statement = 0, None
    while tree and (inner := _statement_at(tree, line)):
        tree = statement = inner
        function = inner.lineno if isinstance(inner, _FUNCTIONS) else function
    if statement is None:
        return function, line
    if _checks_at_its_end(statement):
        return function, statement.end_lineno or line
    return function, statement.lineno
