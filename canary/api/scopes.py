"""Work out what the names in a user's code stand for, as far as its text and the API tell."""

import ast
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import partial

from canary.api.certainty import is_remade, result_class
from canary.api.library import Api
from canary.api.model import Sort, Symbol
from canary.api.syntax import Function, annotated_class, dotted, in_scope


class Role(Enum):
    ITSELF = auto()
    # An instance of exactly this class.
    INSTANCE = auto()
    # An instance of this class or a subclass, as an annotation promises.
    PRESUMED = auto()


@dataclass(frozen=True)
class Meaning:
    symbol: Symbol
    role: Role = Role.ITSELF
    # For a method: what it was looked up on.
    receiver: "Meaning | None" = None


_Binding = Callable[[], Meaning | None]


def _unknown() -> None:
    return None


def _presumed(cls: Symbol | None) -> Meaning | None:
    return Meaning(cls, Role.PRESUMED) if cls else None


class Scope:
    """A name has a meaning only if all that bind it here agree, so order does not matter."""

    def __init__(
        self, api: Api, node: ast.AST, parent: "Scope | None", hidden: frozenset[str]
    ) -> None:
        """`hidden` are the top-level names under which the user's own modules are imported."""
        self.api, self.node, self.parent, self.hidden = api, node, parent, hidden
        self._bindings: defaultdict[str, list[_Binding]] = defaultdict(list)
        self._meanings: dict[str | ast.expr, Meaning | None] = {}
        self._stars: list[str] = []
        self._understood: set[ast.AST] = set()
        for inner in in_scope(node):
            self._collect(inner)

    def forget(self, name: str) -> None:
        self._bindings[name].append(_unknown)

    def _bind(self, target: ast.AST, binding: _Binding | None) -> None:
        if isinstance(target, ast.Name):
            self._understood.add(target)
            self._bindings[target.id] += [binding] if binding else []

    def _collect(self, node: ast.AST) -> None:
        """Record what a node binds. Parents come before their children."""
        match node:
            case ast.Import(names=aliases):
                for alias in aliases:
                    path = alias.name if alias.asname else alias.name.partition(".")[0]
                    self._bindings[alias.asname or path].append(partial(self._imported, path))
            case ast.ImportFrom(names=[ast.alias(name="*")], module=str(module), level=0):
                self._stars.append(module)
            case ast.ImportFrom(names=aliases, module=module, level=level):
                for alias in aliases:
                    found = partial(self._imported, module or "", alias.name)
                    self._bindings[alias.asname or alias.name].append(_unknown if level else found)
            case ast.Assign(targets=[target], value=ast.Constant(value=None)):
                self._bind(target, None)
            case ast.Assign(targets=[target], value=value):
                self._bind(target, partial(self.meaning, value))
            case ast.AnnAssign(target=target, annotation=annotation):
                self._bind(target, partial(self._annotated, annotation))
            case ast.withitem(context_expr=manager, optional_vars=ast.Name() as target):
                self._bind(target, partial(self._entered, manager))
            case ast.arguments(vararg=args, kwarg=kwargs):
                self._understood.update(filter(None, (args, kwargs)))
            case ast.arg(arg=name, annotation=annotation):
                outer = self.parent if node not in self._understood else None
                self._bindings[name].append(
                    partial(outer._annotated, annotation) if outer else _unknown
                )
            case ast.Name(id=name, ctx=ast.Store()) if node not in self._understood:
                self.forget(name)
            case ast.Call(func=ast.Name(id="isinstance"), args=[tested, _]):
                self.forget(dotted(tested).partition(".")[0])
            case ast.MatchMapping(rest=str(name)):
                self.forget(name)
            case _ if not isinstance(node, ast.alias) and isinstance(getattr(node, "name", 0), str):
                self.forget(vars(node)["name"])  # def, class, `except ... as` and patterns.

    def module(self, path: str) -> Symbol | None:
        return None if path.partition(".")[0] in self.hidden else self.api.module(path)

    def _imported(self, path: str, name: str = "") -> Meaning | None:
        if not (module := self.module(path)):
            return None
        return self.attribute(Meaning(module), name) if name else Meaning(module)

    def _annotated(self, annotation: ast.expr | None) -> Meaning | None:
        first, *rest = annotated_class(annotation).split(".")
        found = self._name(first)
        for name in rest:
            found = found and self.attribute(found, name)
        is_class = found and found.role is Role.ITSELF and found.symbol.kind is Sort.CLASS
        return _presumed(found.symbol) if found and is_class else None

    def _entered(self, manager: ast.expr) -> Meaning | None:
        entered = self.meaning(manager)
        if not entered or entered.role is Role.ITSELF:
            return None
        methods = (self.attribute(entered, name) for name in ("__enter__", "__aenter__"))
        return next((self._result(method) for method in methods if method), None)

    def _name(self, name: str) -> Meaning | None:
        if name not in self._bindings:
            if drawn := next(filter(None, (self._imported(m, name) for m in self._stars)), None):
                return drawn
            outer = self.parent
            while outer and isinstance(outer.node, ast.ClassDef):
                outer = outer.parent
            found = outer._name(name) if outer else None
            # An earlier block of a page may have meant another variable of this name.
            if found and found.role is Role.INSTANCE and isinstance(self.node, ast.Module):
                return replace(found, role=Role.PRESUMED)
            return found
        if name not in self._meanings:
            self._meanings[name] = None  # For `x = x.y()`.
            first, *others = [binding() for binding in self._bindings[name]] or [None]
            self._meanings[name] = first if all(other == first for other in others) else None
        return self._meanings[name]

    def attribute(self, owner: Meaning, name: str) -> Meaning | None:
        found = self.api.member(owner.symbol, name)
        if not found or found.kind is Sort.FOREIGN:
            return None
        if owner.symbol.kind is Sort.CLASS:
            for base in self.api.lineage(owner.symbol):
                if name in base.members:
                    break
                if base.kind is Sort.FOREIGN:  # It comes first, and may have the name too.
                    return None
        if found.varies:
            return None
        if found.kind is Sort.VALUE or found.kind is Sort.PROPERTY:
            is_on_class = owner.symbol.kind is Sort.CLASS and owner.role is Role.ITSELF
            return None if is_on_class else _presumed(result_class(self.api, found))
        return Meaning(found, receiver=owner if owner.symbol.kind is Sort.CLASS else None)

    def _result(self, callee: Meaning) -> Meaning | None:
        symbol = callee.symbol
        if callee.role is not Role.ITSELF:
            return None
        if symbol.kind is Sort.CLASS:
            is_plain = not self.api.member(symbol, "__new__") and not is_remade(self.api, symbol)
            return Meaning(symbol, Role.INSTANCE) if is_plain else None
        if symbol.returns_self and callee.receiver and not symbol.decorators:
            return callee.receiver if callee.receiver.role is not Role.ITSELF else None
        return _presumed(result_class(self.api, symbol))

    def base_class(self) -> Meaning | None:
        """Return the one base of the class that this method belongs to."""
        outer = self.parent
        if isinstance(self.node, Function) and outer and isinstance(outer.node, ast.ClassDef):
            bases = [outer.meaning(base) for base in outer.node.bases]
            if len(bases) == 1 and bases[0] and bases[0].symbol.kind is Sort.CLASS:
                return bases[0]
        return None

    def meaning(self, node: ast.expr) -> Meaning | None:
        if node not in self._meanings:
            self._meanings[node] = self._meaning(node)
        return self._meanings[node]

    def _meaning(self, node: ast.expr) -> Meaning | None:
        match node:
            case ast.Name(id=name):
                return self._name(name)
            case ast.Attribute(value=value, attr=name):
                owner = self.meaning(value)
                return owner and self.attribute(owner, name)
            case ast.Call(func=function) | ast.Await(value=ast.Call(func=function)):
                if not (callee := self.meaning(function)):
                    return None
                is_async = any(signature.is_async for signature in callee.symbol.signatures)
                return self._result(callee) if is_async == isinstance(node, ast.Await) else None
        return None
