"""Hold each use of a library in a piece of code against the library's API."""

import ast
import re
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass

from canary._util.parsing import statements
from canary.api import guards, hints
from canary.api.certainty import binding_signatures, lacks
from canary.api.guards import Guards
from canary.api.library import Api
from canary.api.model import Sort, Symbol, is_private
from canary.api.options import Fault
from canary.api.scopes import Meaning, Role, Scope
from canary.api.signatures import Arguments, misfit
from canary.api.syntax import Function, children, head, last_name

_USES = (ast.Name, ast.Attribute, ast.Call, ast.Import, ast.ImportFrom)
_DEFINED_IN_A_CLASS = r"def WORD\b|\.WORD\s*[:=,]|\n +WORD\s*[:=]"


@dataclass(frozen=True)
class Misuse:
    kind: Fault
    message: str
    # The first is the one to report. A comment on any of them silences it.
    lines: tuple[int, ...]


def _arguments(call: ast.Call, is_elided: bool) -> Arguments:
    plain = [a for a in call.args if not isinstance(a, ast.Starred)]
    given = [a for a in plain if not (isinstance(a, ast.Constant) and a.value is ...)]
    keywords = tuple(keyword.arg for keyword in call.keywords if keyword.arg)
    is_partial = is_elided or len(given) + len(keywords) < len(call.args) + len(call.keywords)
    return Arguments(len(given), keywords, is_partial)


class Examiner:
    """One file's code. Each block of a page sees the names of the blocks before it."""

    def __init__(
        self, api: Api, checked: Container[str], hidden: frozenset[str], planted: Container[str]
    ) -> None:
        """`checked` names distributions. `planted` are attributes that the user's code makes."""
        self._api, self._checked, self._hidden, self._planted = api, checked, hidden, planted
        self._top: Scope | None = None
        # How many uses of the checked distributions were seen.
        self.uses = 0

    def examine(self, tree: ast.Module, code: str) -> list[Misuse]:
        nodes = list(statements(tree, nested=True))
        if not self._top and not any(map(self._imports_library, nodes)):
            return []
        self._lines = code.split("\n")
        self._found: list[Misuse] = []
        self._top = Scope(self._api, tree, self._top, self._hidden)
        self._flags = guards.flags(nodes)
        self._tree = tree
        self._rebound = [
            n for s in nodes if isinstance(s, ast.Global | ast.Nonlocal) for n in s.names
        ]
        for name in self._rebound:
            self._top.forget(name)
        self._each(tree.body, self._top, guards.NONE)
        return self._found

    def _imports_library(self, node: ast.AST) -> bool:
        paths = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        paths += [node.module or ""] if isinstance(node, ast.ImportFrom) else []
        tops = {path.partition(".")[0] for path in paths} - self._hidden
        return not tops.isdisjoint(self._api.top_level)

    def _each(self, nodes: Iterable[ast.AST], scope: Scope, guarded: Guards) -> None:
        for node in nodes:
            self._visit(node, scope, guarded)
            if isinstance(node, ast.If) and guards.leaves(node) and self._is_probe(node):
                guarded = guards.ALL

    def _is_probe(self, node: ast.If | ast.IfExp | ast.BoolOp) -> bool:
        test = node.values[0] if isinstance(node, ast.BoolOp) else node.test
        return guards.is_probe(test, self._flags)

    def _visit(self, node: ast.AST, scope: Scope, guarded: Guards) -> None:
        inner: Iterable[ast.AST] = children(node)
        if isinstance(node, Function | ast.ClassDef | ast.Lambda):
            scope = Scope(self._api, node, scope, self._hidden)
            for name in self._rebound:
                scope.forget(name)
        elif isinstance(node, ast.Try):
            caught = [guards.of_handler(handler) for handler in node.handlers]
            # Around an import, the `else` and the handlers are each for one release.
            self._each(node.body, scope, guarded.union(*caught))
            for handler, kinds in zip(node.handlers, caught, strict=True):
                self._each(handler.body, scope, guards.ALL if kinds else guarded)
            self._each(node.orelse, scope, guards.ALL if any(caught) else guarded)
            inner = node.finalbody
        elif isinstance(node, ast.With | ast.AsyncWith):
            guarded = guarded.union(*(guards.of_context(item.context_expr) for item in node.items))
        elif isinstance(node, ast.If) and last_name(node.test) == "TYPE_CHECKING":
            guarded |= {Fault.PRIVATE, Fault.MISSING}
        elif isinstance(node, ast.If | ast.IfExp | ast.BoolOp) and self._is_probe(node):
            guarded = guards.ALL
        elif isinstance(node, _USES):
            self._found += [m for m in self._misuses(node, scope) if m.kind not in guarded]
        self._each(inner, scope, guarded)

    def _misuses(self, node: ast.AST, scope: Scope) -> Iterator[Misuse]:
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield from self._module(alias.name, [], (alias.lineno, node.lineno), scope)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield from self._from(node, node.module, scope)
        elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load):
            if owner := scope.meaning(node.value):
                yield from self._member(owner, node.attr, (node.end_lineno or 0, node.lineno))
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            found = scope.meaning(node)
            if found and found.role is Role.ITSELF and found.symbol.kind is not Sort.MODULE:
                yield from self._deprecation(found.symbol, node.id, (node.lineno,))
        elif isinstance(node, ast.Call):
            yield from self._call(node, scope)

    def _release(self, symbol: Symbol) -> str | None:
        """Return the release that a symbol is from, if that is one to check against."""
        owner = self._api.owner(symbol.path)
        return str(owner) if owner and owner.name in self._checked else None

    def _deprecation(
        self, symbol: Symbol, name: str, lines: tuple[int, ...], *, in_call: bool = False
    ) -> Iterator[Misuse]:
        if (
            symbol.deprecated is not None
            and symbol.is_deprecated_to_call == in_call
            and not symbol.varies
            and (release := self._release(symbol))
        ):
            message = f"{name} is deprecated in {release}: {symbol.deprecated}"
            yield Misuse(Fault.DEPRECATED, message.removesuffix(": "), lines)

    def _module(
        self, path: str, names: list[str], lines: tuple[int, ...], scope: Scope
    ) -> Iterator[Misuse]:
        top, *parts = path.split(".")
        module = scope.module(top)
        for part in parts:
            if not module:
                return
            parent, module = module, scope.module(f"{module.path}.{part}")
            is_gone = not module and not self._api.member(parent, part)
            if is_gone and (release := self._release(parent)) and lacks(self._api, parent, part):
                self.uses += 1
                moved = [p for name in names for p in hints.elsewhere(self._api, path, name)[:2]]
                hint = (
                    f"; it has {', '.join(moved)}" if moved else hints.hint(self._api, parent, part)
                )
                yield Misuse(Fault.MISSING, f"{release} has no module {path}{hint}", lines)
        if module and (release := self._release(module)):
            self.uses += 1
            yield from self._deprecation(module, path, lines)
            if any(map(is_private, parts)):
                members = filter(None, (self._api.member(module, name) for name in names))
                public = list(filter(None, (hints.public_path(self._api, m) for m in members)))
                hint = f"; use {', '.join(public)}" if public else ""
                yield Misuse(Fault.PRIVATE, f"{path} is a private module of {release}{hint}", lines)

    def _from(self, node: ast.ImportFrom, path: str, scope: Scope) -> Iterator[Misuse]:
        yield from self._module(path, [alias.name for alias in node.names], (node.lineno,), scope)
        for alias in node.names if (module := scope.module(path)) else ():
            lines, inner = (alias.lineno, node.lineno), f"{path}.{alias.name}"
            if not module or alias.name == "*":
                continue
            found = self._api.member(module, alias.name)
            if found and found.kind is Sort.MODULE and found.path == inner:
                yield from self._module(inner, [], lines, scope) if not is_private(path) else ()
                continue
            # A deprecated function or class is reported where it is used.
            is_callable = found and found.kind in (Sort.FUNCTION, Sort.CLASS)
            for misuse in self._member(Meaning(module), alias.name, lines):
                used = (n.id for n in ast.walk(self._tree) if isinstance(n, ast.Name))
                if not is_callable or (alias.asname or alias.name) not in used:
                    yield misuse

    def _member(self, owner: Meaning, name: str, lines: tuple[int, ...]) -> Iterator[Misuse]:
        symbol, release = owner.symbol, self._release(owner.symbol)
        if not release or symbol.kind not in (Sort.MODULE, Sort.CLASS):
            return
        self.uses += 1
        if found := self._api.member(symbol, name):
            shown = symbol.path if symbol.kind is Sort.MODULE else symbol.name
            yield from self._deprecation(found, f"{shown}.{name}", lines)
        elif name not in self._planted and lacks(self._api, symbol, name):
            elsewhere = self._api.mentioning(name, symbol.path, _DEFINED_IN_A_CLASS)
            if owner.role is Role.PRESUMED and any(elsewhere):
                return
            path = hints.public_path(self._api, symbol) if symbol.kind is Sort.CLASS else None
            hint = hints.hint(self._api, symbol, name)
            message = f"{release} has no {path or symbol.path}.{name}{hint}"
            yield Misuse(Fault.MISSING, message, lines)

    def _callee(self, function: ast.expr, scope: Scope) -> Meaning | None:
        match function:
            case ast.Attribute(value=ast.Call(func=ast.Name(id="super")), attr="__init__"):
                return scope.base_class()
        callee = scope.meaning(function)
        if not callee or callee.role is not Role.ITSELF:
            return None
        is_bound = callee.receiver and callee.receiver.role is not Role.ITSELF
        return callee if is_bound or not callee.symbol.needs_instance else None

    def _is_overridden(self, method: Symbol, given: Arguments) -> bool:
        """Say whether another class of the library, which may be the real one, takes the call."""
        homes = self._api.mentioning(method.name, method.path, r"def WORD\b")
        modules = filter(None, map(self._api.module, list(homes)))
        classes = (c for m in modules for c in m.members.values() if c.kind is Sort.CLASS)
        others = filter(None, (cls.members.get(method.name) for cls in classes))
        return any(not misfit(binding_signatures(self._api, other), given) for other in others)

    def _call(self, call: ast.Call, scope: Scope) -> Iterator[Misuse]:
        callee = self._callee(call.func, scope)
        if not callee or not (release := self._release(callee.symbol)):
            return
        name = head(call) or callee.symbol.name
        yield from self._deprecation(callee.symbol, f"{name}()", (call.lineno,), in_call=True)
        text = "\n".join(self._lines[call.lineno - 1 : call.end_lineno])
        given = _arguments(call, is_elided=bool(re.search(r"#.*(\.\.\.|…|\b(other|etc)\b)", text)))
        if not (reason := misfit(binding_signatures(self._api, callee.symbol), given)):
            return
        is_presumed = callee.receiver and callee.receiver.role is Role.PRESUMED
        if is_presumed and self._is_overridden(callee.symbol, given):
            return
        at = call.func.end_lineno or call.lineno
        named = (k.lineno for k in call.keywords if f"`{k.arg}`" in reason)
        lines = (at, call.lineno, *named, call.end_lineno or at)
        yield Misuse(Fault.CALL, f"{name}() {reason} in {release}", lines)
