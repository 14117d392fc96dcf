"""From the text of one module to its symbols. Nothing is imported or run."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from canary.api import deprecation, wrappers
from canary.api.model import Kind, Parameter, Passing, Reference, Signature, Symbol
from canary.api.syntax import (
    Function,
    annotated_class,
    dotted,
    head,
    in_scope,
    last_name,
    parse,
    statements,
    strings,
)
from canary.words import shortened

# Signs that names are made while the code runs.
_CONJURING = re.compile(
    r"(?<![\w.])(globals|vars|locals)\(\)(\[[^\]\n]+\]\s*=[^=]|\.update|\.setdefault|\s*[,)\n])"
    r"|^\s*(exec|setattr)\(|sys\.modules(\[[^\]\n]+\]\s*(=[^=]|\.|[,)\n])|\.(setdefault|update))"
    r"|^\s*__path__\b|declare_namespace|sys\.meta_path|global_enum|\._convert_\(",
    re.M,
)
_SELF_CONJURING = re.compile(r"setattr(__)?\(|__dict__|vars\(self|__class__\s*=[^=]")
_INCIDENTAL = ("getLogger", "get_logger", "make_logger", "TypeVar", "ParamSpec", "TypeVarTuple")


def _summary(node: Function | ast.ClassDef | ast.Module) -> str:
    paragraph = (ast.get_docstring(node, clean=False) or "").strip().partition("\n\n")[0]
    return shortened(re.split(r"(?<=[a-z)`]\.)\s(?=[A-Z])", " ".join(paragraph.split()))[0])


def _default(node: ast.expr | None) -> str | None:
    return None if node is None else ast.unparse(node)


def _signature(node: Function, *, is_bound: bool) -> Signature:
    given = node.args
    named = [(a.arg, Passing.POSITION) for a in given.posonlyargs]
    named += [(a.arg, Passing.EITHER) for a in given.args]
    defaults = [*[None] * (len(named) - len(given.defaults)), *given.defaults]
    parameters = [Parameter(*n, _default(d)) for n, d in zip(named, defaults, strict=True)]
    parameters = parameters[is_bound:]
    parameters += [Parameter(given.vararg.arg, Passing.ARGS)] if given.vararg else []
    for argument, default in zip(given.kwonlyargs, given.kw_defaults, strict=True):
        parameters.append(Parameter(argument.arg, Passing.KEYWORD, _default(default)))
    parameters += [Parameter(given.kwarg.arg, Passing.KWARGS)] if given.kwarg else []
    return Signature(tuple(parameters), isinstance(node, ast.AsyncFunctionDef))


def _returns_self(node: Function) -> bool:
    last = node.body[-1]
    is_plainly = isinstance(last, ast.Return) and dotted(last.value) == "self"
    return is_plainly or last_name(node.returns) == "Self"


def _options(node: ast.expr | None) -> dict[str | None, str]:
    return (
        {k.arg: ast.unparse(k.value) for k in node.keywords} if isinstance(node, ast.Call) else {}
    )


def _fields(node: ast.ClassDef) -> tuple[Parameter, ...] | None:
    options = {k: v for decorator in node.decorator_list for k, v in _options(decorator).items()}
    if options.get("init", "True") != "True" or None in options:
        return None
    fields, by_keyword = [], options.get("kw_only", "False")
    for line in node.body:
        if not isinstance(line, ast.AnnAssign) or "ClassVar" in ast.unparse(line.annotation):
            continue
        if last_name(line.annotation) == "KW_ONLY":
            by_keyword = "True"
            continue
        default, own = _default(line.value), {}
        if last_name(line.value) == "field":
            own = _options(line.value)
            default = own.get("default", "..." if "default_factory" in own else None)
        if own.get("init") != "False":
            passing = (
                Passing.KEYWORD if own.get("kw_only", by_keyword) == "True" else Passing.EITHER
            )
            fields.append(Parameter(dotted(line.target), passing, default))
    return tuple(fields)


def _attributes(cls: ast.ClassDef) -> defaultdict[str, set[str]]:
    """What the methods set on the instance, each with the classes that it is given."""
    found = defaultdict(set)
    for method in (node for node in statements(cls) if isinstance(node, Function)):
        own = [argument.arg for argument in (*method.args.posonlyargs, *method.args.args)][:1]
        for statement in statements(method):
            match statement:
                case ast.AnnAssign(target=target, annotation=annotation):
                    targets: list[ast.expr] = [target]
                    made = annotated_class(annotation)
                case ast.Assign(targets=assigned, value=value):
                    targets, made = [*assigned], head(value) if isinstance(value, ast.Call) else ""
                case _:
                    continue
            for node in (node for target in targets for node in ast.walk(target)):
                is_set = isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
                owner, _, name = dotted(node).rpartition(".") if is_set else ("", "", "")
                if owner in (*own, "self"):
                    found[name].add(made if node in targets else "")
    return found


def _either(first: Symbol, second: Symbol) -> Symbol:
    """One name that two branches bind."""
    if first.kind is second.kind is Kind.ALIAS and first.target == second.target:
        return first
    if first.kind is second.kind is Kind.FUNCTION and first.decorators == second.decorators:
        return replace(
            first,
            signatures=tuple(dict.fromkeys((*first.signatures, *second.signatures))),
            deprecated=None if second.deprecated is None else first.deprecated,
            target=first.target if first.target == second.target else None,
            is_transparent=first.is_transparent and second.is_transparent,
        )
    return replace(second if first.kind is Kind.VALUE else first, varies=True)


def _answers_to_anything(function: Function) -> bool:
    """Whether a module's `__getattr__` may serve names that the library spells out nowhere."""
    for statement in function.body:
        match statement:
            case ast.If(test=ast.Compare(ops=[ast.Eq() | ast.In()]), orelse=[] | [ast.Raise()]):
                continue
            case ast.Raise():
                return False
        if any(isinstance(node, ast.Return) for node in ast.walk(statement)):
            return True
    return False


class _Body:
    """Collects what the statements of a module or a class bind."""

    def __init__(self, module: "_Module", path: str) -> None:
        self.module, self.path = module, path
        self.is_class = path != module.name
        self.members: dict[str, Symbol] = {}
        self.stars: list[Reference] = []
        self._overloaded: set[str] = set()

    def read(self, nodes: Iterable[ast.AST], *, surely: bool, typing: bool = False) -> None:
        for node in nodes:
            if isinstance(node, Function):
                self._function(node, surely)
            elif isinstance(node, ast.ClassDef):
                self._bind(self._class(node), surely)
            elif isinstance(node, ast.Import | ast.ImportFrom):
                for symbol in self._imports(node, typing):
                    self._bind(symbol, surely)
            elif isinstance(node, ast.Assign | ast.AnnAssign):
                for symbol in self._values(node):
                    # `f = wrap(f)` leaves something like f.
                    self._bind(symbol, surely and symbol.kind is Kind.ALIAS)
            elif isinstance(node, ast.Delete) and surely:
                for target in node.targets:
                    self.members.pop(dotted(target), None)
            elif isinstance(node, ast.If) and last_name(node.test) == "TYPE_CHECKING":
                self.read(node.body, surely=False, typing=True)
                self.read(node.orelse, surely=False)
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                self._bind(Symbol(self._at(node.id), Kind.VALUE, is_incidental=True), False)
            elif type(node).__name__ == "TypeAlias":  # Python 3.11 has no such class.
                self._bind(Symbol(self._at(dotted(next(ast.iter_child_nodes(node)))), Kind.VALUE))
            elif not isinstance(node, ast.Expr):
                self.read(ast.iter_child_nodes(node), surely=False, typing=typing)

    def _at(self, name: str) -> str:
        return f"{self.path}.{name}"

    def _reference(self, name: str) -> Reference | None:
        return Reference(self.module.name, name) if name else None

    def _references(self, nodes: Iterable[ast.expr]) -> tuple[Reference, ...]:
        # No module has a member "?", so an expression that is no name stays unknown.
        names = (dotted(n.func) if isinstance(n, ast.Call) else head(n) for n in nodes)
        return tuple(Reference(self.module.name, name or "?") for name in names)

    def _bind(self, symbol: Symbol, surely: bool = True) -> None:
        earlier = self.members.get(symbol.name)
        self.members[symbol.name] = symbol if surely or not earlier else _either(earlier, symbol)

    def _imports(self, node: ast.Import | ast.ImportFrom, typing: bool) -> Iterator[Symbol]:
        for alias in node.names:
            if isinstance(node, ast.Import):
                name = alias.asname or alias.name.partition(".")[0]
                target = Reference(alias.name if alias.asname else name)
            else:
                name = alias.asname or alias.name
                target = Reference(self.module.absolute(node), alias.name)
            if name == "*":
                self.stars.append(Reference(target.module))
                continue
            is_own = target.module.partition(".")[0] == self.path.partition(".")[0]
            is_offered = self.module.is_package and is_own and isinstance(node, ast.ImportFrom)
            is_meant = (is_offered or alias.asname == alias.name) and not self.is_class
            is_there = not typing or "__getattr__" in self.module.text
            yield Symbol(
                self._at(name), Kind.ALIAS, target=target, is_incidental=not (is_meant and is_there)
            )

    def _values(self, node: ast.Assign | ast.AnnAssign) -> Iterator[Symbol]:
        value = node.value
        annotation = annotated_class(node.annotation) if isinstance(node, ast.AnnAssign) else ""
        made_by = head(value) if isinstance(value, ast.Call) else ""
        for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
            if not isinstance(target, ast.Name):
                names = (n for n in ast.walk(target) if isinstance(n, ast.Name))
                stored = (name for name in names if isinstance(name.ctx, ast.Store))
                yield from (Symbol(self._at(name.id), Kind.VALUE) for name in stored)
            elif self.is_class and dotted(value) in self.members:
                yield replace(self.members[dotted(value)], path=self._at(target.id))
            elif not self.is_class and dotted(value).partition(".")[0] in self.members:
                if dotted(value) != target.id:
                    other = self._reference(dotted(value))
                    yield Symbol(self._at(target.id), Kind.ALIAS, target=other)
            else:
                yield Symbol(
                    self._at(target.id),
                    Kind.VALUE,
                    # A call in a class may make a descriptor, which hands out something else.
                    target=self._reference(annotation or ("" if self.is_class else made_by)),
                    is_incidental=last_name(value) in _INCIDENTAL,
                )

    def _function(self, node: Function, surely: bool) -> None:
        marks = [last_name(decorator) for decorator in node.decorator_list]
        if {"setter", "deleter"}.intersection(marks) and node.name in self.members:
            return
        is_bound = self.is_class and "staticmethod" not in marks
        is_property = any(mark.lower().endswith("property") for mark in marks)
        advice = deprecation.by_decorator(node.decorator_list)
        symbol = Symbol(
            self._at(node.name),
            Kind.PROPERTY if is_property else Kind.FUNCTION,
            summary=_summary(node),
            deprecated=deprecation.by_warning(node.body) if advice is None else advice,
            target=self._reference(annotated_class(node.returns)),
            decorators=self._references(
                d for d in node.decorator_list if last_name(d) != "overload"
            ),
            signatures=(_signature(node, is_bound=is_bound),),
            needs_instance=is_bound and "classmethod" not in marks,
            returns_self=is_bound and _returns_self(node),
            is_transparent=not self.is_class and wrappers.is_transparent(node),
        )
        self._extend_dispatchers(node, symbol)
        if node.name in self._overloaded:
            self.members[node.name] = self._overload(symbol, is_last="overload" not in marks)
        else:
            self._bind(symbol, surely)
        (self._overloaded.add if "overload" in marks else self._overloaded.discard)(node.name)
        if node.name == "__getattr__" and not self.is_class:
            self.module.getattr = node

    def _overload(self, symbol: Symbol, *, is_last: bool) -> Symbol:
        earlier = self.members.get(symbol.name, symbol)
        if not is_last:
            merged = _either(replace(earlier, decorators=symbol.decorators), symbol)
            # A decorator's first overload is that for its bare use.
            return merged if self.is_class else replace(merged, target=earlier.target, varies=False)
        # The implementation decides what a call may pass, unless it leaves that to the overloads.
        if symbol.signatures[0].takes_anything and not self.is_class:
            return replace(symbol, target=symbol.target or earlier.target)
        return symbol

    def _extend_dispatchers(self, node: Function, symbol: Symbol) -> None:
        """After `@f.register` or the like, `f` takes this function's arguments too."""
        for owner in (head(decorator).rpartition(".")[0] for decorator in node.decorator_list):
            if (known := self.members.get(owner)) and known.kind is Kind.FUNCTION:
                signatures = tuple(dict.fromkeys((*known.signatures, *symbol.signatures)))
                self.members[owner] = replace(known, signatures=signatures)

    def _class(self, node: ast.ClassDef) -> Symbol:
        body = _Body(self.module, self._at(node.name))
        body.read(node.body, surely=True)
        text = "\n".join(self.module.lines[node.lineno - 1 : node.end_lineno])
        slots = (s for s in node.body if isinstance(s, ast.Assign) and "__slots__" in body.members)
        names = [n for s in slots if dotted(s.targets[0]) == "__slots__" for n in strings(s.value)]
        classes = _attributes(node)
        for name in dict.fromkeys((*names, *classes)):
            # An attribute that is set in several ways has no one class.
            target = self._reference(classes[name].pop()) if len(classes[name]) == 1 else None
            body.members.setdefault(name, Symbol(body._at(name), Kind.VALUE, target=target))
        advice = deprecation.by_decorator(node.decorator_list)
        makers = filter(None, map(body.members.get, ("__init__", "__new__")))
        if advice is None:
            advice = next((m.deprecated for m in makers if m.deprecated is not None), None)
        made_bases = any(isinstance(base, ast.Call) for base in node.bases)
        metaclasses = self._references(k.value for k in node.keywords if k.arg == "metaclass")
        return Symbol(
            body.path,
            Kind.CLASS,
            summary=_summary(node),
            deprecated=advice,
            decorators=self._references(node.decorator_list),
            members=body.members,
            is_open=made_bases or bool(_SELF_CONJURING.search(text)),
            is_lazy=not {"__getattr__", "__getattribute__"}.isdisjoint(body.members),
            bases=self._references(node.bases),
            metaclass=next(iter(metaclasses), None),
            fields=_fields(node),
        )


class _Module:
    def __init__(self, name: str, text: str, is_package: bool) -> None:
        self.name, self.text, self.is_package = name, text, is_package
        self.lines = text.split("\n")
        self.getattr: Function | None = None

    def absolute(self, node: ast.ImportFrom) -> str:
        parts = self.name.split(".")
        base = parts[: len(parts) + self.is_package - node.level] if node.level else []
        return ".".join(filter(None, [*base, node.module]))


def _exports(tree: ast.Module) -> frozenset[str] | None:
    """None unless every mention of `__all__` adds names that are spelled out."""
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


def read_module(name: str, text: str, *, is_package: bool) -> Symbol:
    """Raises SyntaxError."""
    tree, module = parse(text), _Module(name, text, is_package)
    body = _Body(module, name)
    body.read(tree.body, surely=True)
    members = body.members
    exports = _exports(tree) if "__all__" in members else None
    for declared in re.findall(r"(?m)^\s+global ([\w, ]+)", text):
        for word in declared.replace(",", " ").split():
            unseen = Symbol(f"{name}.{word}", Kind.VALUE, is_incidental=True)
            members[word] = replace(members.get(word, unseen), varies=True)
    for word, advice in deprecation.by_getattr(module.getattr) if module.getattr else ():
        served = members.get(word, Symbol(f"{name}.{word}", Kind.VALUE, varies=True))
        members[word] = served if advice is None else replace(served, deprecated=advice)
    is_lazy = "__getattr__" in members
    is_boundless = is_lazy and (not module.getattr or _answers_to_anything(module.getattr))
    # A function that is handed the module's name or namespace may well fill it.
    calls = (
        s.value for s in tree.body if isinstance(s, ast.Expr) and isinstance(s.value, ast.Call)
    )
    is_handed_over = any("__name__" in map(dotted, call.args) for call in calls)
    return Symbol(
        name,
        Kind.MODULE,
        summary=_summary(tree),
        deprecated=deprecation.by_warning(tree.body),
        members=members,
        is_open=is_boundless or is_handed_over or bool(_CONJURING.search(text)),
        is_lazy=is_lazy,
        bases=tuple(body.stars),
        exports=exports,
    )
