"""Establish what the files prove: that a name is absent, and which calls something takes."""

import builtins
import collections.abc
import enum
import re
import typing

from canary.api.library import Api
from canary.api.model import Parameter, Passing, Signature, Sort, Symbol

_STANDARD = {m.__name__: m for m in (builtins, collections, collections.abc, enum, typing)}
# Stands for a name that the reader is to put in.
_SAMPLE = re.compile(r"(?i:your|my)_|(Your|My)[A-Z]|(?i:xxx)")
_DATACLASS = "dataclasses.dataclass"
_MODEL = re.compile(r"pydantic(\.main)?\.BaseModel|attrs?\.(define|frozen|mutable)")
_NAMED_TUPLE = re.compile(r"typing(_extensions)?\.NamedTuple")
_TRANSPARENT = re.compile(
    r"builtins\.(static|class)method|abc\.abstractmethod|contextlib\.(async)?contextmanager"
    r"|functools\.(cache|lru_cache|wraps|total_ordering)|(typing(_extensions)?|warnings)\.\w+"
    r"|deprecated(\.\w+)?\.(deprecated|versionadded|versionchanged)|deprecation\.deprecated"
)


def inherited_names(base: Symbol) -> set[str] | None:
    """Return what a base from the standard library's core gives a class.

    None for any other base.
    """
    cls = getattr(_STANDARD.get(base.path.rpartition(".")[0]), base.name, None)
    cls = typing.get_origin(cls) or cls
    if not isinstance(cls, type) or base.name.startswith(("User", "_")) or cls is type:
        return None
    return {name for ancestor in (*cls.__mro__, type(cls)) for name in vars(ancestor)}


def _builtin(base: Symbol) -> bool:
    return base.path.startswith("builtins.") and inherited_names(base) is not None


def is_remade(api: Api, cls: Symbol) -> bool:
    """Say whether a decorator, a metaclass or a hook may have changed a class."""
    decorators = (api.resolve(decorator).path for decorator in cls.decorators)
    return (
        cls.varies
        or any(path != _DATACLASS and not _TRANSPARENT.fullmatch(path) for path in decorators)
        or bool(cls.metaclass and api.resolve(cls.metaclass).path != "abc.ABCMeta")
        or "__init_subclass__" in cls.members
    )


def _is_closed(api: Api, cls: Symbol, name: str) -> bool:
    """Say whether one class of a lineage has no hidden way to supply `name`."""
    if cls.kind is Sort.FOREIGN:
        return name not in (inherited_names(cls) or [name])
    is_dynamic = cls.is_open or not {"__getattr__", "__getattribute__"}.isdisjoint(cls.members)
    is_patched = any(api.mentioning(cls.name, cls.path, r"setattr\(\s*WORD\s*,"))
    return not (is_dynamic or is_patched or is_remade(api, cls))


def lacks(api: Api, owner: Symbol, name: str) -> bool:
    """Say whether a module or a class, in which `name` was not found, surely has none."""
    if owner.varies or (name.startswith("__") and name != "__version__") or _SAMPLE.match(name):
        return False
    # The ways in which other code of the library may put it there.
    planting = [r"setattr\([^,]+,\s*['\"]WORD['\"]"]
    if owner.kind is Sort.MODULE:
        parts = api.sources(owner)
        is_open = any(part.is_open or part.kind is not Sort.MODULE for part in parts)
        if is_open or name in (owner.exports or ()):
            return False
        planting += [rf"{owner.name}\.WORD\s*=[^=]", r"\.WORD['\"]\]\s*="]
    else:
        parts = api.lineage(owner)
        # Private attributes come from mangling, proxies and friends.
        if name.startswith("_") or not all(_is_closed(api, part, name) for part in parts):
            return False
        planting += [r"\.WORD(?<!self\.WORD)\s*=[^=]", r"(as|for) self\.WORD\b"]
    if any(part.is_lazy for part in parts):
        # A table for `__getattr__` may lie anywhere, and a stub may leave out what a binary has.
        planting += [r"['\".:]WORD['\"]", r"\bWORD="]
        if any(api.mentioning(name, owner.path, compiled=True)):
            return False
    return name != "mro" and not any(api.mentioning(name, owner.path, "|".join(planting)))


def hands_calls_on(api: Api, decorator: Symbol) -> bool:
    if decorator.kind is Sort.FOREIGN:
        return bool(_TRANSPARENT.fullmatch(decorator.path))
    if decorator.varies:
        return False
    if decorator.is_transparent:
        return True
    # One that makes an object of the function, which is then called with "the same arguments".
    made = api.resolve(decorator.target) if decorator.target else decorator
    call = api.member(made, "__call__") if made.kind is Sort.CLASS else None
    return bool(call and call.signatures and call.signatures[0].takes_anything)


def _generated(api: Api, lineage: list[Symbol]) -> tuple[Signature, ...]:
    """Return the constructor of the dataclass that starts `lineage`."""
    fields: dict[str, Parameter] = {}
    for cls in reversed(lineage):
        if cls.fields is None or (cls.kind is Sort.FOREIGN and not _builtin(cls)):
            return ()
        if any(api.resolve(decorator).path == _DATACLASS for decorator in cls.decorators):
            for field in cls.fields:
                # A bare annotation keeps the default of the field that it overrides.
                earlier = fields.get(field.name, field)
                default = field.default or earlier.default
                fields[field.name] = Parameter(field.name, field.passing, default)
    return (Signature(tuple(sorted(fields.values(), key=lambda f: f.passing is Passing.KEYWORD))),)


def declared_signatures(api: Api, symbol: Symbol) -> tuple[Signature, ...]:
    """Return the signatures of a function or of a class's constructor, where the files show any."""
    if symbol.kind is not Sort.CLASS:
        return symbol.signatures if symbol.kind is Sort.FUNCTION else ()
    lineage = api.lineage(symbol)
    for depth, cls in enumerate(lineage):
        if makers := [cls.members[name] for name in ("__init__", "__new__") if name in cls.members]:
            return makers[0].signatures
        if any(api.resolve(decorator).path == _DATACLASS for decorator in cls.decorators):
            return _generated(api, lineage[depth:])
        if any(_NAMED_TUPLE.fullmatch(api.resolve(base).path) for base in cls.bases):
            return (Signature(cls.fields or ()),)
        if cls.kind is Sort.FOREIGN or cls.fields is None or is_remade(api, cls):
            return ()
    return (Signature(),)


def required_fields(api: Api, cls: Symbol) -> set[str] | None:
    """Return the fields without any default of a pydantic model or an attrs class. Else None."""
    lineage = api.lineage(cls) if cls.kind is Sort.CLASS else []
    marks = (*lineage, *(api.resolve(decorator) for decorator in cls.decorators))
    if not any(_MODEL.fullmatch(mark.path) for mark in marks):
        return None
    fields = {field.name: field for base in reversed(lineage) for field in base.fields or ()}
    return {name for name, field in fields.items() if field.is_required and name[0] != "_"}


def binding_signatures(api: Api, symbol: Symbol) -> tuple[Signature, ...]:
    """Return the declared signatures, if nothing may have changed what a call can pass."""
    functions = [symbol]
    if symbol.kind is Sort.CLASS:
        lineage = api.lineage(symbol)
        # A base from elsewhere may bring a metaclass, as Enum does.
        foreign = [cls for cls in lineage if cls.kind is Sort.FOREIGN and not _builtin(cls)]
        if any(not _NAMED_TUPLE.fullmatch(cls.path) for cls in foreign):
            return ()
        if any(is_remade(api, cls) for cls in lineage):
            return ()
        new, init = (api.member(symbol, name) for name in ("__new__", "__init__"))
        if new and init:
            return ()
        functions = [maker for maker in (new, init) if maker]
    for function in functions:
        decorators = map(api.resolve, function.decorators)
        if function.varies or not all(hands_calls_on(api, found) for found in decorators):
            return ()
    return declared_signatures(api, symbol)


def result_class(api: Api, symbol: Symbol) -> Symbol | None:
    """Return the class that a value has, or that a function or a property says it returns."""
    if not symbol.target or len(symbol.signatures) > 1:
        return None
    if any(signature.takes_anything for signature in symbol.signatures):
        return None
    for decorator in map(api.resolve, symbol.decorators):
        if not re.search("(property|staticmethod|classmethod|abstractmethod)$", decorator.path):
            return None
    found = api.resolve(symbol.target)
    return found if found.kind is Sort.CLASS and not found.varies else None
