"""Find what changed between two releases of an API."""

import builtins
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum

from canary.api import certainty
from canary.api.library import Api
from canary.api.model import Sort, Symbol, is_private
from canary.api.signatures import differences
from canary.api.surface import Surface

# Those that `object` has, or that only Python calls, can come and go unnoticed.
_PROTOCOL = re.compile(
    r"__(call|a?iter|a?next|a?enter|a?exit|len|contains|[gs]etitem|await|int|float|fspath"
    r"|add|sub|mul|matmul|truediv|floordiv|mod|pow|and|or|xor|neg|invert)__"
)


class How(StrEnum):
    REMOVED = "removed"
    MOVED = "moved"
    SIGNATURE = "signature"
    DEPRECATED = "deprecated"
    ADDED = "added"


@dataclass(frozen=True, kw_only=True)
class Delta:
    kind: How
    path: str
    public: bool
    to: str | None = None
    # Whether code that worked surely stops working.
    breaking: bool = False
    # Module, class, function, property or value.
    what: str
    detail: str = ""
    # Other public paths that the same holds for. After a move, those that still work.
    names: tuple[str, ...] = ()
    # After a move: whether the old defining path still works.
    shim: bool | None = None
    before: str | None = None
    after: str | None = None

    @property
    def outcome(self) -> str:
        """Return what became of it, in words. Code is in backticks."""
        if self.kind is How.MOVED:
            working = [name for name in self.names if name != self.path][:1]
            shim = "the old path still works" if self.shim else "the old path is gone"
            return "; ".join([shim, *(f"`{name}` still works" for name in working)])
        hint = f"it is now `{self.to}`" if self.to else ""
        return "; ".join(filter(None, (hint, self.detail)))

    def __str__(self) -> str:
        verbs = {
            How.MOVED: f"moved to {self.to}",
            How.SIGNATURE: "changed",
            How.DEPRECATED: "is deprecated",
        }
        verb = verbs.get(self.kind, f"was {self.kind}")
        return f"{self.path} {verb}: {self.outcome}".removesuffix(": ")


def _delta(kind: How, symbol: Symbol, path: str, public: bool, detail: str = "") -> Delta:
    what = "name" if symbol.kind is Sort.FOREIGN else symbol.kind
    return Delta(kind=kind, path=path, public=public, what=what, detail=detail)


def _resembles(old: Symbol, new: Symbol) -> bool:
    """Say whether two definitions of one name may be one thing."""

    def traits(symbol: Symbol) -> set[str]:
        return {*symbol.members, *(p.name for s in symbol.signatures for p in s.parameters)}

    shared, fewest = traits(old) & traits(new), min(len(traits(old)), len(traits(new)))
    is_described_alike = bool(old.summary) and old.summary == new.summary
    return old.kind is new.kind and (is_described_alike or 2 * len(shared) >= fewest)


def _members(api: Api, cls: Symbol) -> dict[str, Symbol]:
    lineage = reversed(api.lineage(cls))
    members = {name: member for base in lineage for name, member in base.members.items()}
    return {
        name: member
        for name, member in members.items()
        if (not name.startswith("_") or _PROTOCOL.fullmatch(name)) and not member.is_incidental
    }


def _lost_bases(old: Api, was: Symbol, new: Api, now: Symbol) -> list[str]:
    """Name the built-in bases, such as ValueError, that a class has surely lost."""
    if was.kind is not Sort.CLASS or now.kind is not Sort.CLASS:
        return []
    before, after = (
        [getattr(builtins, b.name, None) for b in lineage if b.kind is Sort.FOREIGN]
        for lineage in (old.lineage(was), new.lineage(now))
    )
    kept = [base for base in after if isinstance(base, type)]
    lost = (b for b in before if isinstance(b, type) and not any(issubclass(k, b) for k in kept))
    return [base.__name__ for base in lost] if kept == after else []


def _never_defined(api: Api, path: str) -> str:
    """Say why no code can have used a name that `__all__` listed."""
    module = api.module(path.rpartition(".")[0])
    if not module or api.find(path) or path.rpartition(".")[2] in module.members:
        return ""
    may_supply = (s.kind is Sort.FOREIGN or s.is_open or s.is_lazy for s in api.sources(module))
    return "" if any(may_supply) else "`__all__` listed it, but nothing defined it"


class _Comparison:
    def __init__(self, old: Surface, new: Surface) -> None:
        self.old, self.new = old, new
        self._arrivals: defaultdict[str, list[Symbol]] = defaultdict(list)
        for path, symbol in new.definitions.items():
            if path not in old.definitions:
                self._arrivals[symbol.name].append(symbol)
        self._successors = {path: self._successor(s) for path, s in old.definitions.items()}

    def changes(self) -> Iterator[Delta]:
        yield from self._modules()
        for path, was in self.old.definitions.items():
            now, paths = self._successors[path], self.old.paths(path)
            yield from self._whereabouts(was, now, paths)
            if now and now.kind is not Sort.MODULE:
                working = [p for p in paths if self.new.api.find(p)] or self.new.paths(now.path)
                yield from self._altered(was, now, [*working, now.path][0], bool(paths))
        yield from self._added()

    def _successor(self, was: Symbol) -> Symbol | None:
        if same := self.new.definitions.get(was.path):
            return same
        reached = map(self.new.api.find, (was.path, *self.old.paths(was.path)))
        if found := next(filter(None, reached), None):
            return found
        alike = [now for now in self._arrivals[was.name] if _resembles(was, now)]
        return alike[0] if len(alike) == 1 else None

    def _doubt(self, path: str) -> str:
        """Say why a name that the new files do not show may be there all the same."""
        parent, _, name = path.rpartition(".")
        if not (module := self.new.api.module(parent)):
            return ""
        earlier = self.old.api.module(parent)
        known = {source.path for source in self.old.api.sources(earlier)} if earlier else set()
        for source in self.new.api.sources(module):
            if source.path in self.new.api.unread:
                return f"{source.path} cannot be read, and may have it"
            if source.kind is Sort.FOREIGN and source.path not in known:
                return f"`from {source.path} import *` may supply it"
            if source.is_open or "__getattr__" in source.members:
                is_newly = source.is_open and not (earlier and earlier.is_open)
                if is_newly or any(self.new.api.mentioning(name, path, "['\"]WORD['\"]")):
                    return f"{source.path} makes names as it runs, and may still have it"
        return ""

    def _modules(self) -> Iterator[Delta]:
        for name in self.old.modules:
            was, now = self.old.api.module(name), self.new.api.module(name)
            parent = name.rpartition(".")[0]
            if not self.old.is_public(name) or not was:
                continue
            if now:
                yield from self._deprecated(was, now, name, True)
            elif not parent or self.new.api.module(parent):
                doubt = self._doubt(name)
                yield replace(_delta(How.REMOVED, was, name, True, doubt), breaking=not doubt)

    def _is_lost(self, path: str) -> bool:
        """Say whether a path is gone. A name known only from `__all__` stays while listed."""
        is_only_listed = not self.old.api.find(path) and path in self.new.definitions
        return not (is_only_listed or self.new.api.find(path))

    def _whereabouts(self, was: Symbol, now: Symbol | None, paths: list[str]) -> Iterator[Delta]:
        lost = [path for path in paths if self._is_lost(path)]
        change = _delta(How.REMOVED, was, was.path, bool(paths))
        if now and now.path != was.path and was.kind is not Sort.FOREIGN:
            shim = bool(self.new.api.find(was.path))
            yield replace(
                change,
                kind=How.MOVED,
                to=now.path,
                shim=shim,
                names=tuple(path for path in paths if path not in lost),
                breaking=not shim
                and (not paths or was.path in paths)
                and not self._doubt(was.path),
            )
            lost = [path for path in lost if path != was.path]
        if lost or not now:
            first, *others = lost or [was.path]
            doubt = self._doubt(first) or _never_defined(self.old.api, first)
            to = [*self.new.paths(now.path), now.path][0] if now else None
            yield replace(
                change, path=first, names=tuple(others), to=to, breaking=not doubt, detail=doubt
            )

    def _deprecated(self, was: Symbol, now: Symbol, path: str, public: bool) -> Iterator[Delta]:
        if was.deprecated is None and now.deprecated is not None:
            yield _delta(How.DEPRECATED, was, path, public, now.deprecated)

    def _altered(self, was: Symbol, now: Symbol, path: str, public: bool) -> Iterator[Delta]:
        yield from self._deprecated(was, now, path, public)
        change = _delta(How.SIGNATURE, was, path, public)
        if {was.kind, now.kind} == {Sort.FUNCTION, Sort.PROPERTY}:
            yield replace(change, detail=f"it is now a {now.kind}", breaking=True)
        if was.kind is now.kind is Sort.FUNCTION and now.needs_instance > was.needs_instance:
            is_sure = not now.decorators
            yield replace(change, detail="it now needs an instance", breaking=is_sure)
        for base in _lost_bases(self.old.api, was, self.new.api, now):
            yield replace(change, detail=f"it is no longer a `{base}`", breaking=True)
        old = certainty.declared_signatures(self.old.api, was)
        new = certainty.declared_signatures(self.new.api, now)
        if not (old or new):
            before = certainty.required_fields(self.old.api, was)
            after = certainty.required_fields(self.new.api, now)
            # A class that has only now become a model is beyond comparing.
            for name in sorted(after - before) if before is not None and after else ():
                yield replace(change, detail=f"the field `{name}` is now required", breaking=True)
        if found := differences(old, new):
            # A new decorator may be there to keep old calls working.
            marks = [self._decorators(self.old.api, was), self._decorators(self.new.api, now)]
            gained = sorted(marks[1] - marks[0])
            doubt = [f"its new decorator `{gained[0]}` may make up for that"] if gained else []
            breaks = any(difference.breaks for difference in found)
            yield replace(
                change,
                breaking=breaks and not doubt and not (was.varies or now.varies),
                detail="; ".join([*(d.text for d in found), *(doubt if breaks else [])]),
                before=str(old[0]),
                after=str(new[0]),
            )
        if was.kind is now.kind is Sort.CLASS:
            yield from self._class(was, now, path, public)

    @staticmethod
    def _decorators(api: Api, symbol: Symbol) -> set[str]:
        function = api.member(symbol, "__init__") if symbol.kind is Sort.CLASS else symbol
        found = map(api.resolve, function.decorators if function else ())
        return {mark.name for mark in found if not certainty.hands_calls_on(api, mark)}

    def _class(self, was: Symbol, now: Symbol, path: str, public: bool) -> Iterator[Delta]:
        old, new = _members(self.old.api, was), _members(self.new.api, now)
        for name, member in old.items():
            kept = new.get(name) or self.new.api.member(now, name)
            if self._is_told_of_base(member, kept, was):
                continue
            # An inherited class may inherit from this one in turn.
            if kept and (member.kind is not Sort.CLASS or name in was.members):
                yield from self._altered(member, kept, f"{path}.{name}", public)
            elif not kept and (doubt := self._inheritance(was, now, member)) is not None:
                removal = _delta(How.REMOVED, member, f"{path}.{name}", public, doubt)
                yield replace(removal, breaking=not doubt)
        for name in new.keys() - old.keys():
            base = new[name].path.rpartition(".")[0]
            if base == now.path or not self.new.paths(base):
                yield _delta(How.ADDED, new[name], f"{path}.{name}", public, new[name].summary)

    def _is_told_of_base(self, member: Symbol, kept: Symbol | None, cls: Symbol) -> bool:
        """Say whether an inherited member's change is listed under a base that users know."""
        base = member.path.rpartition(".")[0]
        if base == cls.path or (self.old.paths(cls.path) and not self.old.paths(base)):
            return False
        successor = self._successors.get(base)
        return successor is not None and kept == self.new.api.member(successor, member.name)

    def _inheritance(self, was: Symbol, now: Symbol, member: Symbol) -> str | None:
        """Say why a class may still have a member that it does not show. None if it surely has."""
        before, after = self.old.api.lineage(was), self.new.api.lineage(now)
        for base in (base for base in after if base.kind is Sort.FOREIGN):
            if (names := certainty.inherited_names(base)) is not None:
                if member.name in names:
                    return None
            elif member.kind is not Sort.VALUE or base not in before:
                return f"it may be inherited from {base.path}"
        had, has = (any(b.is_open or b.is_lazy for b in bases) for bases in (before, after))
        return "the class now makes names as it runs, and may have it" if has and not had else ""

    def _added(self) -> Iterator[Delta]:
        origins = {now.path: path for path, now in self._successors.items() if now}
        for path, now in self.new.definitions.items():
            paths, origin = self.new.paths(path), origins.get(path)
            known = self.old.paths(origin) if origin else []
            fresh = [p for p in paths if not known or not (p == path or self.old.api.find(p))]
            # A name that `__getattr__` now serves, to deprecate it, is no news.
            if fresh and not (now.deprecated is not None and self.old.api.find(path)):
                was = f"another name for {known[0]}" if known else "newly public"
                detail = f"({was}) {now.summary}".strip() if origin else now.summary
                addition = _delta(How.ADDED, now, fresh[0], True, detail)
                yield replace(addition, names=tuple(fresh[1:]))
            elif not paths and not origin:
                yield _delta(How.ADDED, now, path, False, now.summary)


def compare(old: Surface, new: Surface) -> list[Delta]:
    """List the changes: public ones first, and of each kind those that break."""
    order = list(How)
    return sorted(
        dict.fromkeys(_Comparison(old, new).changes()),
        key=lambda c: (not c.public, order.index(c.kind), not c.breaking, c.path),
    )


def is_worth_listing(change: Delta) -> bool:
    """Say whether a change is public, or matters to someone who reached inside."""
    is_helper = is_private(change.path.rpartition(".")[2]) or change.what == Sort.VALUE
    return change.public or not (is_helper or change.kind is How.ADDED)
