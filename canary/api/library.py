"""Look up names in distributions, as if they were installed together. Modules load on demand."""

import builtins
import functools
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from importlib.util import decode_source

from canary.api.model import Reference, Sort, Symbol
from canary.api.reading import read_module
from canary.packages.distribution import Distribution

_MODULE_FILE = re.compile(r"((?:\w+/)*\w+)(?:(\.pyi?)|(?:\.[\w-]+)?\.(?:so|pyd|pyx|pyc))")
_SOURCE, _STUB, _COMPILED = ".py", ".pyi", ""
# Bases that give a class no members, and no constructor, that matter.
_EMPTY_BASES = re.compile(r"builtins\.object|abc\.ABC|typing(_extensions)?\.(Generic|Protocol)")


@functools.lru_cache(maxsize=4096)
def _read(name: str, content: bytes | None, is_package: bool) -> Symbol | None:
    """Read a module's symbols. Cached by content, as two releases share most of their files."""
    try:
        if content is not None:
            return read_module(name, decode_source(content), is_package=is_package)
    except (SyntaxError, ValueError, LookupError, RecursionError):
        pass
    return None


def _with_stub(source: Symbol, stub: Symbol) -> Symbol:
    """Merge a module's source, which says what runs, with its stub, which fills the gaps."""
    members = dict(source.members)
    for name, declared in stub.members.items():
        own = members.get(name)
        if own is None or (own.kind is Sort.VALUE and declared.kind is not Sort.VALUE):
            members[name] = replace(declared, varies=bool(own))
        elif own.kind is declared.kind is Sort.CLASS:
            members[name] = _with_stub(own, declared)
        elif own.deprecated is None:
            members[name] = replace(own, deprecated=declared.deprecated)
    return replace(
        source,
        members=members,
        deprecated=stub.deprecated if source.deprecated is None else source.deprecated,
        exports=stub.exports if source.exports is None else source.exports,
        bases=(*source.bases, *(stub.bases if source.kind is Sort.MODULE else ())),
    )


def _as_stub(symbol: Symbol) -> Symbol:
    members = {
        name: _as_stub(member) if member.kind is Sort.CLASS else member
        for name, member in symbol.members.items()
    }
    return replace(symbol, members=members, is_lazy=True, fields=None)


class Api:
    def __init__(self, *distributions: Distribution) -> None:
        self._files: defaultdict[str, dict[str, tuple[Distribution, str]]] = defaultdict(dict)
        self._children: defaultdict[str, set[str]] = defaultdict(set)
        self._modules: dict[str, Symbol] = {}
        self._lineages: dict[str, list[Symbol]] = {}
        self._following: set[str] = set()
        self._contents: dict[tuple[str, str], bytes | None] = {}
        # The modules whose text could not be read.
        self.unread: set[str] = set()
        for distribution in distributions:
            for file in distribution.files:
                if found := _MODULE_FILE.fullmatch(re.sub(r"^(\w+)-stubs/", r"\1/", file)):
                    name = found[1].removesuffix("/__init__").replace("/", ".")
                    self._files[name].setdefault(found[2] or _COMPILED, (distribution, file))
                    while name:
                        name, _, child = name.rpartition(".")
                        self._children[name].add(child)

    @property
    def module_names(self) -> list[str]:
        return sorted({*self._files, *self._children} - {""})

    @property
    def top_level(self) -> set[str]:
        return self._children.get("", set())

    @property
    def namespaces(self) -> set[str]:
        return self._children.keys() - self._files.keys()

    def owner(self, path: str) -> Distribution | None:
        """Return the distribution that ships the module in which `path` lies."""
        while path and path not in self._files:
            path = path.rpartition(".")[0]
        return next(iter(self._files[path].values()))[0] if path else None

    def module(self, name: str) -> Symbol | None:
        if name not in self._modules and name and (name in self._files or name in self._children):
            self._modules[name] = self._load(name)
        return self._modules.get(name)

    def _content(self, name: str, form: str) -> bytes | None:
        if (name, form) not in self._contents:
            distribution, file = self._files[name][form]
            self._contents[name, form] = distribution.read(file)
        return self._contents[name, form]

    def _load(self, name: str) -> Symbol:
        files = self._files.get(name, {})
        read = {
            form: _read(name, self._content(name, form), "/__init__." in files[form][1])
            for form in (_SOURCE, _STUB)
            if form in files
        }
        source, stub = read.get(_SOURCE), read.get(_STUB)
        if source:
            return _with_stub(source, stub) if stub else source
        if stub:
            return _as_stub(stub)
        if files:
            self.unread.add(name)
        # Compiled, unreadable, or a namespace that other distributions may add to.
        return Symbol(name, Sort.MODULE, is_open=True)

    def mentioning(
        self, word: str, path: str, pattern: str = "WORD", *, compiled: bool = False
    ) -> Iterator[str]:
        """Return the modules of `path`'s top package that have `word` where `pattern` says WORD.

        This is far faster than loading them.
        """
        top, plain = path.partition(".")[0], word.encode()
        search = re.compile(pattern.replace("WORD", re.escape(word)).encode()).search
        for name, files in self._files.items():
            if name.partition(".")[0] == top:
                forms = (form for form in files if (form == _COMPILED) == compiled)
                contents = (self._content(name, form) for form in forms)
                if any(text is None or (plain in text and search(text)) for text in contents):
                    yield name

    def resolve(self, reference: Reference) -> Symbol:
        """Return what a reference leads to: FOREIGN, if that is nothing in these files."""
        found = self.module(reference.module)
        for depth, name in enumerate(filter(None, reference.name.split("."))):
            inner = found and self.member(found, name, typing=True)
            if found and not inner and not depth and hasattr(builtins, name):
                return Symbol(f"builtins.{reference.name}", Sort.FOREIGN)
            found = inner
        return found or Symbol(str(reference), Sort.FOREIGN)

    def find(self, path: str) -> Symbol | None:
        """Return what `from a.b import c`, and any attributes after it, would give."""
        module = path
        names: list[str] = []
        while module and (not names or not self.module(module)):
            module, _, name = module.rpartition(".")
            names.insert(0, name)
        found = self.module(module) if module else self.module(names.pop(0))
        for name in names:
            found = found and self.member(found, name)
        return found

    def member(self, owner: Symbol, name: str, *, typing: bool = False) -> Symbol | None:
        """Return a member that the files show, with aliases followed.

        With `typing`, imports under TYPE_CHECKING count too.
        """
        if owner.kind is Sort.FOREIGN:
            return Symbol(f"{owner.path}.{name}", Sort.FOREIGN)
        if owner.kind is Sort.CLASS:
            found = next((c.members[name] for c in self.lineage(owner) if name in c.members), None)
            if found and found.kind is Sort.ALIAS and found.target:
                return self.resolve(found.target)
            return found
        path = f"{owner.path}.{name}"
        if owner.kind is not Sort.MODULE:
            return None
        if path in self._following:  # `from . import name`, or a circle of imports.
            return self.module(path)
        self._following.add(path)
        try:
            return self._bound(owner, name, typing) or self.module(path)
        finally:
            self._following.discard(path)

    def _bound(self, module: Symbol, name: str, typing: bool) -> Symbol | None:
        own = module.members.get(name)
        may_come = typing or module.is_open or module.is_lazy
        if own and own.is_for_typing and not (may_come or own.varies):
            own = None
        if own and own.kind is Sort.ALIAS and own.target:
            found = self.resolve(own.target)
            advice = found.deprecated if own.deprecated is None else own.deprecated
            if own.varies or advice != found.deprecated:
                return replace(found, varies=own.varies or found.varies, deprecated=advice)
            return found
        if own:
            return own
        for source in map(self.resolve, reversed(module.bases)):
            is_offered = name in source.exports if source.exports else not name.startswith("_")
            if is_offered and source.kind is Sort.MODULE and (drawn := self.member(source, name)):
                return drawn
        return None

    def sources(self, module: Symbol) -> list[Symbol]:
        """Return a module, and all that it draws on through `import *`."""
        found = [module]
        for source in found:
            drawn = map(self.resolve, source.bases)
            found += [new for new in drawn if all(new.path != known.path for known in found)]
        return found

    def lineage(self, cls: Symbol) -> list[Symbol]:
        """Return a class and its bases, in the order in which Python searches them."""
        if cls.path not in self._lineages:
            self._lineages[cls.path] = []  # Ends the search in `class A(A)`.
            found = []
            for base in map(self.resolve, cls.bases):
                if base.kind is Sort.CLASS and not base.varies and self.lineage(base):
                    found += self.lineage(base)
                elif not _EMPTY_BASES.fullmatch(base.path):
                    found.append(Symbol(base.path, Sort.FOREIGN))
            # A shared base comes after all that derive from it.
            last = {base.path: base for base in reversed(found)}
            self._lineages[cls.path] = [cls, *reversed(last.values())]
        return self._lineages[cls.path]
