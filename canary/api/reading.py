"""Read the symbols of one module through griffe. Nothing is imported or run."""

import ast
import logging
import re
from dataclasses import replace
from functools import partial
from pathlib import Path

import griffe

from canary.api import deprecation
from canary.api.definitions import Collector, summary
from canary.api.model import Sort, Symbol
from canary.api.syntax import Function, dotted, in_scope, strings, with_any_syntax

# What it says about a library's annotations is no concern of that library's users.
logging.getLogger("griffe").setLevel(logging.CRITICAL)

# Signs that names are made while the code runs.
_CONJURING = re.compile(
    r"(?<![\w.])(globals|vars|locals)\(\)(\[[^\]\n]+\]\s*=[^=]|\.update|\.setdefault|\s*[,)\n])"
    r"|^\s*(exec|setattr)\(|sys\.modules(\[[^\]\n]+\]\s*(=[^=]|\.|[,)\n])|\.(setdefault|update))"
    r"|^\s*__path__\b|declare_namespace|sys\.meta_path|global_enum|\._convert_\(",
    re.M,
)


def _answers_to_anything(function: Function) -> bool:
    """Say whether a module's `__getattr__` may serve names that the library spells out nowhere."""
    for statement in function.body:
        match statement:
            case ast.If(test=ast.Compare(ops=[ast.Eq() | ast.In()]), orelse=[] | [ast.Raise()]):
                continue
            case ast.Raise():
                return False
        if any(isinstance(node, ast.Return) for node in ast.walk(statement)):
            return True
    return False


def _exports(tree: ast.Module) -> frozenset[str] | None:
    """Read `__all__`, if every mention of it adds names that are spelled out."""
    names: list[str] = []
    is_spelled = False
    for node in in_scope(tree):
        match node:
            case ast.Call(func=ast.Attribute(value=ast.Name(id="__all__"), attr="remove")):
                return None
            case (
                ast.Assign(targets=[ast.Name(id="__all__")], value=value)
                | ast.AnnAssign(target=ast.Name(id="__all__"), value=value)
                | ast.AugAssign(target=ast.Name(id="__all__"), value=value)
                | ast.Call(
                    func=ast.Attribute(value=ast.Name(id="__all__"), attr="extend" | "append"),
                    args=[value],
                )
            ):
                items = value.elts if isinstance(value, ast.List | ast.Tuple) else [value]
                if not value or not all(isinstance(item, ast.Constant) for item in items):
                    return None
                names += strings(value)
                is_spelled = True
    return frozenset(names) if is_spelled else None


def _visit(name: str, is_package: bool, text: str) -> tuple[griffe.Module, Collector]:
    """Visit a module, with the parents and the file name that griffe needs for its imports."""
    *packages, last = name.split(".")
    parent, collector = None, Collector(name, text)
    for package in packages:
        parent = griffe.Module(package, filepath=Path("__init__.py"), parent=parent)
    file = Path("__init__.py" if is_package else "module.py")
    extensions = griffe.Extensions(collector)
    return griffe.visit(last, file, text, extensions=extensions, parent=parent), collector


def read_module(name: str, text: str, *, is_package: bool) -> Symbol:
    """Read a module's symbols, or raise SyntaxError."""
    module, found = with_any_syntax(partial(_visit, name, is_package), text)
    tree, members, getattr_ = found.tree, found.namespace.members, found.module_getattr
    exports = _exports(tree) if "__all__" in members else None
    for declared in re.findall(r"(?m)^\s+global ([\w, ]+)", text):
        for word in declared.replace(",", " ").split():
            unseen = Symbol(f"{name}.{word}", Sort.VALUE, is_incidental=True)
            members[word] = replace(members.get(word, unseen), varies=True)
    for word, advice in deprecation.by_getattr(getattr_) if getattr_ else ():
        served = members.get(word, Symbol(f"{name}.{word}", Sort.VALUE, varies=True))
        members[word] = served if advice is None else replace(served, deprecated=advice)
    is_lazy = "__getattr__" in members
    is_boundless = is_lazy and (not getattr_ or _answers_to_anything(getattr_))
    # A function that is handed the module's name or namespace may well fill it.
    calls = (
        s.value for s in tree.body if isinstance(s, ast.Expr) and isinstance(s.value, ast.Call)
    )
    is_handed_over = any("__name__" in map(dotted, call.args) for call in calls)
    return Symbol(
        name,
        Sort.MODULE,
        summary=summary(module),
        deprecated=deprecation.by_warning(tree.body),
        members=members,
        is_open=is_boundless or is_handed_over or bool(_CONJURING.search(text)),
        is_lazy=is_lazy,
        bases=tuple(found.namespace.stars),
        exports=exports,
    )
