"""Turn each object that griffe finds in a module into a symbol."""

import ast
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import griffe

from canary._util.words import shortened
from canary.api import classes, deprecation, wrappers
from canary.api.model import Parameter, Passing, Reference, Signature, Sort, Symbol
from canary.api.namespace import Namespace
from canary.api.syntax import Function, annotated_class, dotted, head, last_name

_SELF_CONJURING = re.compile(r"setattr(__)?\(|__dict__|vars\(self|__class__\s*=[^=]")
_INCIDENTAL = ("getLogger", "get_logger", "make_logger", "TypeVar", "ParamSpec", "TypeVarTuple")
_PASSING: dict[griffe.ParameterKind | None, Passing] = {
    griffe.ParameterKind.positional_only: Passing.POSITION,
    griffe.ParameterKind.var_positional: Passing.ARGS,
    griffe.ParameterKind.keyword_only: Passing.KEYWORD,
    griffe.ParameterKind.var_keyword: Passing.KWARGS,
}


def summary(found: griffe.Object) -> str:
    paragraph = found.docstring.value.strip().partition("\n\n")[0] if found.docstring else ""
    return shortened(re.split(r"(?<=[a-z)`]\.)\s(?=[A-Z])", " ".join(paragraph.split()))[0])


def _parameter(found: griffe.Parameter) -> Parameter:
    bare = Parameter(found.name, _PASSING.get(found.kind, Passing.EITHER))
    return bare if bare.is_variadic or found.required else replace(bare, default=str(found.default))


def _signature(function: griffe.Function, *, is_bound: bool) -> Signature:
    whole = Signature(tuple(map(_parameter, function.parameters)), "async" in function.labels)
    parameters = whole.parameters[is_bound and bool(whole.positional) :]
    # Python itself calls these, and by position.
    if is_bound and re.fullmatch(r"__(?!init|new|call)\w+__", function.name):
        parameters = tuple(
            replace(p, passing=Passing.POSITION) if p in whole.positional else p for p in parameters
        )
    return replace(whole, parameters=parameters)


def _returns_self(node: Function) -> bool:
    last = node.body[-1]
    is_plainly = isinstance(last, ast.Return) and dotted(last.value) == "self"
    return is_plainly or last_name(node.returns) == "Self"


class Collector(griffe.Extension):
    def __init__(self, module: str, text: str) -> None:
        self._module, self._text, self._lines = module, text, text.split("\n")
        self._open: list[Namespace] = []
        self.module_getattr: Function | None = None

    def on_module_instance(self, *, node: Any, **_: Any) -> None:
        self.tree: ast.Module = node
        self.namespace = Namespace(self._module, node)
        self._open.append(self.namespace)

    def on_class_instance(self, *, node: Any, cls: griffe.Class, **_: Any) -> None:
        self._open.append(Namespace(cls.path, node))

    def on_members(self, *, node: Any, obj: griffe.Object, **_: Any) -> None:
        (inner := self._open.pop()).complete()
        if outer := self._namespace_of(obj.parent):
            outer.bind(self._class(obj, node, inner.members), node)

    def on_instance(self, *, node: Any, obj: griffe.Object, agent: Any, **_: Any) -> None:
        if not (namespace := self._namespace_of(agent.current)):
            return
        if isinstance(node, Function):
            self._define(namespace, obj, node)
        elif isinstance(node, ast.Assign | ast.AnnAssign) and dotted(node.value) != obj.name:
            namespace.bind(self._value(namespace, obj.name, node), node)
        elif obj.kind is griffe.Kind.TYPE_ALIAS:
            namespace.bind(Symbol(obj.path, Sort.VALUE), node)

    def on_alias_instance(self, *, node: Any, alias: griffe.Alias, agent: Any, **_: Any) -> None:
        if not (namespace := self._namespace_of(agent.current)):
            return
        if alias.wildcard:
            namespace.stars.append(Reference(alias.target_path))
            return
        is_from = isinstance(node, ast.ImportFrom)
        home, _dot, name = alias.target_path.rpartition(".")
        is_own = home.partition(".")[0] == self._module.partition(".")[0]
        is_repeated = any(entry.name == entry.asname == alias.name for entry in node.names)
        is_meant = is_repeated or (is_from and is_own and agent.current.module.is_init_module)
        # Griffe's `runtime` misses a TYPE_CHECKING of the module's own, and takes in the `else`.
        condition = last_name(getattr(node.parent, "test", None))
        is_for_typing = condition == "TYPE_CHECKING" and node in node.parent.body
        is_there = not is_for_typing or "__getattr__" in self._text
        symbol = Symbol(
            alias.path,
            Sort.ALIAS,
            target=Reference(home, name) if is_from else Reference(alias.target_path),
            is_incidental=namespace.is_class or not (is_meant and is_there),
            is_for_typing=is_for_typing,
        )
        namespace.bind(symbol, node)

    def _namespace_of(self, parent: griffe.Object | None) -> Namespace | None:
        """Return the open namespace, or None inside `__init__`, which griffe visits too."""
        is_open = parent is not None and self._open and self._open[-1].path == parent.path
        return self._open[-1] if is_open else None

    def _reference(self, name: str) -> Reference | None:
        return Reference(self._module, name) if name else None

    def _references(self, nodes: Iterable[ast.expr]) -> tuple[Reference, ...]:
        # No module has a member "?", so an expression that is no name stays unknown.
        return tuple(Reference(self._module, head(node) or "?") for node in nodes)

    def _value(self, namespace: Namespace, name: str, node: ast.Assign | ast.AnnAssign) -> Symbol:
        path, other = f"{namespace.path}.{name}", dotted(node.value)
        if namespace.is_class and other in namespace.members:
            return replace(namespace.members[other], path=path)
        if not namespace.is_class and other.partition(".")[0] in namespace.members:
            return Symbol(path, Sort.ALIAS, target=self._reference(other))
        annotation = annotated_class(node.annotation) if isinstance(node, ast.AnnAssign) else ""
        # A call in a class may make a descriptor, which hands out something else.
        is_made = isinstance(node.value, ast.Call) and not namespace.is_class
        return Symbol(
            path,
            Sort.VALUE,
            target=self._reference(annotation or (head(node.value) if is_made else "")),
            is_incidental=last_name(node.value) in _INCIDENTAL,
        )

    def _define(self, namespace: Namespace, found: griffe.Object, node: Function) -> None:
        marks = [last_name(decorator) for decorator in node.decorator_list]
        if {"setter", "deleter"}.intersection(marks) and node.name in namespace.members:
            return
        is_bound = namespace.is_class and "staticmethod" not in marks
        is_property = any(mark.lower().endswith("property") for mark in marks)
        advice = deprecation.by_decorator(node.decorator_list)
        functions = [found] if isinstance(found, griffe.Function) else []
        symbol = Symbol(
            found.path,
            Sort.PROPERTY if is_property or not functions else Sort.FUNCTION,
            summary=summary(found),
            deprecated=deprecation.by_warning(node.body) if advice is None else advice,
            target=self._reference(annotated_class(node.returns)),
            decorators=self._references(
                d for d in node.decorator_list if last_name(d) != "overload"
            ),
            signatures=tuple(_signature(function, is_bound=is_bound) for function in functions),
            needs_instance=is_bound and "classmethod" not in marks,
            returns_self=is_bound and _returns_self(node),
            is_transparent=not namespace.is_class and wrappers.is_transparent(node),
        )
        for decorator in node.decorator_list:
            namespace.register(head(decorator).rpartition(".")[0], symbol)
        namespace.define(symbol, node, is_overload="overload" in marks)
        if node.name == "__getattr__" and not namespace.is_class:
            self.module_getattr = node

    def _class(self, cls: griffe.Object, node: ast.ClassDef, members: dict[str, Symbol]) -> Symbol:
        for name, made_by in classes.instance_attributes(node).items():
            value = Symbol(f"{cls.path}.{name}", Sort.VALUE, target=self._reference(made_by))
            members.setdefault(name, value)
        advice = deprecation.by_decorator(node.decorator_list)
        makers = filter(None, map(members.get, ("__init__", "__new__")))
        if is_only_made := advice is None:
            advice = next((m.deprecated for m in makers if m.deprecated is not None), None)
        text = "\n".join(self._lines[node.lineno - 1 : node.end_lineno])
        made_bases = any(isinstance(base, ast.Call) for base in node.bases)
        metaclasses = self._references(k.value for k in node.keywords if k.arg == "metaclass")
        return Symbol(
            cls.path,
            Sort.CLASS,
            summary=summary(cls),
            deprecated=advice,
            is_deprecated_to_call=is_only_made and advice is not None,
            decorators=self._references(node.decorator_list),
            members=members,
            is_open=made_bases or bool(_SELF_CONJURING.search(text)),
            is_lazy=not {"__getattr__", "__getattribute__"}.isdisjoint(members),
            bases=self._references(node.bases),
            metaclass=next(iter(metaclasses), None),
            fields=classes.dataclass_fields(node),
        )
