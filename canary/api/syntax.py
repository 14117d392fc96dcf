"""Parsing Python, also that of a newer version than the one that runs this tool."""

import ast
import re
from collections.abc import Callable, Iterator
from typing import TypeVar

from ast_grep_py import SgNode, SgRoot

from canary._util.parsing import SCOPES, undisturbed

T = TypeVar("T")
Function = ast.FunctionDef | ast.AsyncFunctionDef


def _newer_syntax(root: SgNode) -> Iterator[tuple[SgNode, str]]:
    """Return what Python 3.12 and later added, each with a stand-in of as many lines."""
    for node in root.find_all(kind="type_parameter"):
        if (parent := node.parent()) and str(parent.kind()).endswith("_definition"):
            yield node, " " + "\\\n" * node.text().count("\n")
    for node in root.find_all(kind="type_alias_statement"):
        if named := re.match(r"type\s+(\w+)", node.text()):
            yield node, f"{named[1]} = (" + "\n" * node.text().count("\n") + ")"
    for node in root.find_all(kind="string", regex=r"^(?i:r?[ft])"):
        if not node.find(kind="ERROR"):
            yield node, '"""' + "\n" * node.text().count("\n") + '"""'


def with_any_syntax(read: Callable[[str], T], text: str) -> T:
    """Call `read` on the text, and if that fails, again with newer syntax replaced.

    Raise SyntaxError only for what no Python 3 takes.
    """
    try:
        with undisturbed():
            return read(text)
    except SyntaxError:
        root = SgRoot(text, "python").root()
        older = root.commit_edits([node.replace(new) for node, new in _newer_syntax(root)])
        older = "\n" * text[: root.range().start.index].count("\n") + older
        older = re.sub(r"(?m)^(\s*except\*? )([\w.]+(?:, *[\w.]+)+):", r"\1(\2):", older)
        older = re.sub(r"(?m)^lazy (?=import |from )", "", older)
        if text[:1] in " \t" or older == text:
            raise
        with undisturbed():
            return read(older)


def parse(text: str) -> ast.Module:
    return with_any_syntax(ast.parse, text)


def compiled(text: str) -> ast.Module:
    """Parse, and raise the errors that only the compiler finds, such as a stray `return`."""
    tree = parse(text)
    with undisturbed():
        compile(tree, "", "exec", dont_inherit=True)
    return tree


def dotted(node: ast.AST | None) -> str:
    """Return `a.b.c`, or nothing if the expression is more than a name."""
    if isinstance(node, ast.Attribute):
        return (owner := dotted(node.value)) and f"{owner}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def head(node: ast.AST | None) -> str:
    """Return the name in `name`, `name(...)` or `name[...]`."""
    if isinstance(node, ast.Call):
        return dotted(node.func)
    return dotted(node.value if isinstance(node, ast.Subscript) else node)


def last_name(node: ast.AST | None) -> str:
    return head(node).rpartition(".")[2]


def strings(node: ast.AST) -> list[str]:
    constants = (inner.value for inner in ast.walk(node) if isinstance(inner, ast.Constant))
    return [value for value in constants if isinstance(value, str)]


def children(node: ast.AST) -> list[ast.AST]:
    """List a node's children, without the many that only say Load or Store."""
    if isinstance(node, ast.Name | ast.Constant):
        return []
    return [
        child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.expr_context)
    ]


def in_scope(node: ast.AST) -> Iterator[ast.AST]:
    """Return the nodes below `node`, without the insides of nested functions and classes."""
    pending = children(node)
    while pending:
        yield (inner := pending.pop())
        if not isinstance(inner, SCOPES):
            pending += children(inner)


def annotated_class(node: ast.expr | None) -> str:
    """Return the name of the one class that an annotation allows, besides None."""
    match node:
        case ast.Constant(value=str(text)):
            return text if re.fullmatch(r"[\w.]+", text) else ""
        case ast.BinOp(left=left, right=ast.Constant(value=None)):
            return annotated_class(left)
        case ast.Subscript(slice=inner) if last_name(node) in ("Optional", "Final", "ClassVar"):
            return annotated_class(inner)
    return head(node)
