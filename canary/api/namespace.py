"""Record what a module or a class binds: every binding of a name, where griffe keeps one."""

import ast
from collections.abc import Iterator
from dataclasses import replace

from canary._util.parsing import statements
from canary.api.model import Reference, Sort, Symbol
from canary.api.syntax import dotted, strings


def _either(first: Symbol, second: Symbol) -> Symbol:
    """Merge the two symbols that two branches bind to one name."""
    if first.kind is second.kind is Sort.ALIAS and first.target == second.target:
        return second if first.is_for_typing else first
    if first.kind is second.kind is Sort.FUNCTION and first.decorators == second.decorators:
        return replace(
            first,
            signatures=tuple(dict.fromkeys((*first.signatures, *second.signatures))),
            deprecated=None if second.deprecated is None else first.deprecated,
            target=first.target if first.target == second.target else None,
            is_transparent=first.is_transparent and second.is_transparent,
        )
    return replace(second if first.kind is Sort.VALUE else first, varies=True)


def _stored(statement: ast.AST) -> Iterator[str]:
    """Return the names that a statement assigns to, without those of the statements inside it."""
    parts = [getattr(statement, part, None) for part in ("target", "test", "name")]
    parts += [*getattr(statement, "targets", ()), *getattr(statement, "items", ())]
    for node in (node for part in parts if isinstance(part, ast.AST) for node in ast.walk(part)):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id


def _is_main_test(test: ast.expr) -> bool:
    match test:
        case ast.Compare(left=ast.Name(id="__name__"), ops=[ast.Eq()]):
            return "__main__" in strings(test)
    return False


class Namespace:
    def __init__(self, path: str, node: ast.AST) -> None:
        self.path, self.is_class = path, isinstance(node, ast.ClassDef)
        self.members: dict[str, Symbol] = {}
        self.stars: list[Reference] = []
        self._node = node
        self._unconditional = set(getattr(node, "body", ()))
        demos = (s for s in self._unconditional if isinstance(s, ast.If) and _is_main_test(s.test))
        self._demonstration = {
            inner for demo in demos for s in demo.body for inner in (s, *statements(s))
        }
        self._lines: dict[str, list[int]] = {}
        self._overloaded: set[str] = set()

    def bind(self, symbol: Symbol, statement: ast.stmt) -> None:
        earlier = self.members.get(symbol.name)
        if statement in self._demonstration:
            return
        # `f = wrap(f)` leaves something like f.
        replaces = statement in self._unconditional and symbol.kind is not Sort.VALUE
        self.members[symbol.name] = _either(earlier, symbol) if earlier and not replaces else symbol
        self._lines.setdefault(symbol.name, []).append(statement.lineno)

    def define(self, function: Symbol, statement: ast.stmt, *, is_overload: bool) -> None:
        name = function.name
        earlier = self.members.get(name, function)
        if name not in self._overloaded:
            self.bind(function, statement)
        elif is_overload:
            merged = _either(replace(earlier, decorators=function.decorators), function)
            # A decorator's first overload is that for its bare use.
            bare = replace(merged, target=earlier.target, varies=False)
            self.members[name] = merged if self.is_class else bare
        elif any(s.takes_anything for s in function.signatures) and not self.is_class:
            self.members[name] = replace(function, target=function.target or earlier.target)
        else:
            # The implementation decides what a call may pass.
            self.members[name] = function
        (self._overloaded.add if is_overload else self._overloaded.discard)(name)

    def register(self, dispatcher: str, function: Symbol) -> None:
        """Let `f` take a function's arguments too, after `@f.register` or the like."""
        if (known := self.members.get(dispatcher)) and known.kind is Sort.FUNCTION:
            signatures = tuple(dict.fromkeys((*known.signatures, *function.signatures)))
            self.members[dispatcher] = replace(known, signatures=signatures)

    def complete(self) -> None:
        """Add what griffe passes over: unpacking, loops, assignments under `if`, and `del`."""
        for statement in (s for s in statements(self._node) if isinstance(s, ast.stmt)):
            is_meant = isinstance(statement, ast.Assign | ast.AnnAssign)
            for name in _stored(statement):
                if statement.lineno not in self._lines.get(name, ()):
                    value = Symbol(f"{self.path}.{name}", Sort.VALUE, is_incidental=not is_meant)
                    self.bind(value, statement)
            if isinstance(statement, ast.Delete) and statement in self._unconditional:
                for name in map(dotted, statement.targets):
                    if max(self._lines.get(name, [0])) <= statement.lineno:
                        self.members.pop(name, None)
