"""List all that a release defines, and the public paths under which users reach it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

from canary.api.library import Api
from canary.api.model import Sort, Symbol, is_private
from canary.model.subject import NOT_THE_LIBRARY

_INTERNAL = frozenset({"tests", "conftest", "internal", "vendor", "vendored", "__main__"})


class Surface:
    def __init__(
        self, api: Api, private: tuple[str, ...] = (), modules: Iterable[str] | None = None
    ) -> None:
        """`private` are patterns for paths that only look public. `modules` narrows it to those."""
        self.api = api
        names = api.module_names if modules is None else sorted(modules)
        self.modules = [name for name in names if name.split(".")[0] not in NOT_THE_LIBRARY]
        self._private = private
        # Both by the path of the definition.
        self.definitions: dict[str, Symbol] = {}
        self._paths: defaultdict[str, list[str]] = defaultdict(list)
        for module in filter(None, map(api.module, self.modules)):
            for name, own in module.members.items():
                is_meant = not own.is_incidental or name in (module.exports or ())
                if own.kind is not Sort.ALIAS and is_meant and not name.startswith("__"):
                    self.definitions[own.path] = own
            for name in self._offered(module) if self.is_public(module.path) else ():
                path = f"{module.path}.{name}"
                found = api.member(module, name) or Symbol(path, Sort.VALUE, varies=True)
                if self._is_hidden(path) or (found.kind is Sort.MODULE and found.path == path):
                    continue
                if found.path in self.definitions or found.kind is not Sort.FOREIGN:
                    self.definitions.setdefault(found.path, found)
                    self._paths[found.path].append(path)
                else:
                    self.definitions[path] = Symbol(path, Sort.FOREIGN)
                    self._paths[path].append(path)

    def _is_hidden(self, path: str) -> bool:
        return any(fnmatchcase(path, p) or fnmatchcase(path, f"{p}.*") for p in self._private)

    def is_public(self, module: str) -> bool:
        is_internal = not _INTERNAL.isdisjoint(module.split("."))
        return not (is_private(module) or is_internal or self._is_hidden(module))

    def _offered(self, module: Symbol) -> Iterator[str]:
        if module.exports is not None:
            yield from sorted(name for name in module.exports if not name.startswith("__"))
            return
        names = {name for name, own in module.members.items() if not own.is_incidental}
        for source in self.api.sources(module)[1:]:
            meant = (name for name, own in source.members.items() if not own.is_incidental)
            drawn = meant if source.exports is None else source.exports
            names.update(name for name in drawn if self.api.member(module, name))
        yield from sorted(name for name in names if not name.startswith("_"))

    def paths(self, definition: str) -> list[str]:
        """List the public paths of a definition, shortest first."""
        name = definition.rpartition(".")[2]
        paths = self._paths.get(definition, ())
        return sorted(paths, key=lambda p: (not p.endswith(f".{name}"), p.count("."), p))
