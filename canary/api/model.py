"""Describe what a module defines. Both the comparison and the check work on these values."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum


class Sort(StrEnum):
    MODULE = "module"
    CLASS = "class"
    FUNCTION = "function"
    PROPERTY = "property"
    VALUE = "value"
    # An import, or another name for something. `Api` follows these.
    ALIAS = "alias"
    # Something outside the files at hand, of which only the path is known.
    FOREIGN = "foreign"


class Passing(StrEnum):
    POSITION = "positional-only"
    EITHER = "positional or keyword"
    KEYWORD = "keyword-only"
    ARGS = "*"
    KWARGS = "**"


@dataclass(frozen=True)
class Parameter:
    name: str
    passing: Passing
    default: str | None = None

    @property
    def is_variadic(self) -> bool:
        return self.passing in (Passing.ARGS, Passing.KWARGS)

    @property
    def is_required(self) -> bool:
        return self.default is None and not self.is_variadic

    def __str__(self) -> str:
        stars = self.passing if self.is_variadic else ""
        return stars + self.name + (f"={self.default}" if self.default else "")


@dataclass(frozen=True)
class Signature:
    """As a caller sees it: without `self` or `cls`."""

    parameters: tuple[Parameter, ...] = ()
    is_async: bool = False

    def passed(self, *ways: Passing) -> list[Parameter]:
        return [parameter for parameter in self.parameters if parameter.passing in ways]

    @property
    def positional(self) -> list[Parameter]:
        return self.passed(Passing.POSITION, Passing.EITHER)

    @property
    def keywords(self) -> list[str]:
        return [parameter.name for parameter in self.passed(Passing.EITHER, Passing.KEYWORD)]

    @property
    def takes_anything(self) -> bool:
        return [p.passing for p in self.parameters] == [Passing.ARGS, Passing.KWARGS]

    def __str__(self) -> str:
        only, either, keyword, args, kwargs = (list(map(str, self.passed(way))) for way in Passing)
        slash, star = ["/"] * bool(only), args or ["*"] * bool(keyword)
        return f"({', '.join([*only, *slash, *either, *star, *keyword, *kwargs])})"


@dataclass(frozen=True)
class Reference:
    """A dotted name as the code of `module` spells it. With no name, the module itself."""

    module: str
    name: str = ""

    def __str__(self) -> str:
        return f"{self.module}.{self.name}".strip(".")


@dataclass(frozen=True)
class Symbol:
    # Where it is defined.
    path: str
    kind: Sort
    summary: str = ""
    # The library's advice, which may be empty. None if it is not deprecated.
    deprecated: str | None = None
    # It is bound in several ways, and only running the code would tell which one holds.
    varies: bool = False
    # Bound in passing: an ordinary import, a logger, a loop's variable.
    is_incidental: bool = False
    # An import under TYPE_CHECKING, which only annotations see.
    is_for_typing: bool = False
    # A class whose constructor alone is deprecated.
    is_deprecated_to_call: bool = False
    # What an alias stands for, or the class of a value or of a function's result.
    target: Reference | None = None
    decorators: tuple[Reference, ...] = ()

    # Functions. A call is right if it fits any of the signatures.
    signatures: tuple[Signature, ...] = ()
    needs_instance: bool = False
    returns_self: bool = False
    # As a decorator, it hands calls on unchanged.
    is_transparent: bool = False

    # Modules and classes.
    members: Mapping[str, "Symbol"] = field(default_factory=dict)
    # It may have members that its text does not show.
    is_open: bool = False
    # It has a `__getattr__`, or a stub stands for it.
    is_lazy: bool = False
    # Base classes, or the modules that `import *` draws on.
    bases: tuple[Reference, ...] = ()
    metaclass: Reference | None = None
    # What a dataclass would make of the annotations. None where that cannot be told.
    fields: tuple[Parameter, ...] | None = ()
    # `__all__`, if it is spelled out.
    exports: frozenset[str] | None = None

    @property
    def name(self) -> str:
        return self.path.rpartition(".")[2]


def is_private(path: str) -> bool:
    return any(part.startswith("_") and not part.endswith("__") for part in path.split("."))
