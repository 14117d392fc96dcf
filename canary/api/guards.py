"""Code that allows for several releases of a library. What it guards against is no finding."""

import ast
import re
from collections.abc import Iterable

from canary.api.options import Fault
from canary.api.syntax import dotted, last_name

Guards = frozenset[Fault]
NONE: Guards = frozenset()
ALL: Guards = frozenset({Fault.MISSING, Fault.CALL, Fault.DEPRECATED, Fault.PRIVATE})

_PROBE = re.compile(
    r"(?i:version|hasattr|getattr|signature|find_spec|platform|available|support|legacy"
    r"|compat|(^|_)(v\d+|ge|gte|lt|gt|le|has)(_|$))|^dir$"
    # Constants such as IS_NEW or DJANGO_42, which may be imported.
    r"|(^|_)(IS|HAVE|USE|USING|WITH|NEW|OLD)(_|$)|^[A-Z_]+\d[A-Z\d_]*$"
)
_CAUGHT = {
    **dict.fromkeys(("ImportError", "ModuleNotFoundError", "AttributeError"), ALL - {Fault.CALL}),
    "TypeError": frozenset({Fault.CALL}),
    **dict.fromkeys(("Exception", "BaseException"), ALL),
}


def _names(node: ast.AST) -> set[str]:
    parts = (n for n in ast.walk(node) if isinstance(n, ast.Name | ast.Attribute))
    return {part.id if isinstance(part, ast.Name) else part.attr for part in parts}


def is_probe(test: ast.AST, flags: frozenset[str]) -> bool:
    """Say whether a condition may be asking which release is installed."""
    return any(name in flags or _PROBE.search(name) for name in _names(test))


def flags(nodes: Iterable[ast.AST]) -> frozenset[str]:
    """Return the variables that hold the result of a test for the installed release."""
    found: set[str] = set()
    for node in nodes:
        if isinstance(node, ast.Assign) and is_probe(node.value, frozenset()):
            found.update(dotted(target).rpartition(".")[2] for target in node.targets)
        elif isinstance(node, ast.ExceptHandler):
            assigned = (line.targets[0] for line in node.body if isinstance(line, ast.Assign))
            found.update(map(dotted, assigned))
    return frozenset(found)


def _catching(exceptions: Iterable[ast.AST]) -> Guards:
    return NONE.union(*(_CAUGHT.get(name, NONE) for node in exceptions for name in _names(node)))


def of_handler(handler: ast.ExceptHandler) -> Guards:
    """Return the faults that a handler allows for: none, if it raises, exits or just reports."""
    last = handler.body[-1]
    if isinstance(last, ast.Raise) or (
        isinstance(last, ast.Expr) and last_name(last.value) == "exit"
    ):
        return NONE
    caught = _catching([handler.type]) if handler.type else ALL
    is_catch_all = not handler.type or "Exception" in _names(handler.type)
    return NONE if is_catch_all and handler.name else caught


def of_context(manager: ast.expr) -> Guards:
    name = last_name(manager)
    if isinstance(manager, ast.Call) and re.search("suppress|[rR]aises", name):
        return _catching(manager.args)
    return frozenset({Fault.DEPRECATED}) if re.search("[wW]arn|deprecated_call", name) else NONE


def leaves(branch: ast.If) -> bool:
    """Say whether what follows it runs only for one of the answers."""
    ends = [body[-1] for body in (branch.body, branch.orelse) if body]
    return any(isinstance(end, ast.Return | ast.Continue | ast.Break) for end in ends)
