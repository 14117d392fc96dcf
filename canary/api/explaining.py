"""Find the change of API that an error points at."""

import re

from canary.api.changes import Delta, How, compare
from canary.api.library import Api
from canary.api.surface import Surface
from canary.packages.distribution import Distribution

_MOST_MODULES = 80
_MOST_CHANGES = 3
_ABSENCE = re.compile(
    r"cannot import name '(\w+)'|has no attribute '(\w+)'|No module named '(?:[\w.]+\.)?(\w+)'"
)
_MISFIT = re.compile(r"argument|parameter|keyword", re.I)
_CALLED = re.compile(r"(\w+)(?:\.__(?:init|new)__)?\(\)")


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def _changes(old: Distribution, new: Distribution, words: set[str]) -> list[Delta]:
    """Compare only the modules that have one of the words, which is quick in a large library."""
    apis = Api(old), Api(new)
    modules: set[str] = set()
    for api in apis:
        modules.update(name for name in api.module_names if name.rpartition(".")[2] in words)
        for top in api.top_level:
            modules.update(m for w in words for m in api.mentioning(w, top, r"\bWORD\b"))
    if len(modules) > _MOST_MODULES:
        return []
    parents = {name.rsplit(".", up)[0] for name in modules for up in range(name.count(".") + 1)}
    return compare(Surface(apis[0], modules=parents), Surface(apis[1], modules=parents))


def may_point_at_api(error: str) -> bool:
    return bool(_ABSENCE.search(error) or _MISFIT.search(error))


def explain(old: Distribution, new: Distribution, error: str, code: str) -> tuple[str, ...]:
    """Name the changes behind an error. `code`, where it arose, tells namesakes apart."""
    said, used = _words(error), _words(code)

    def name(change: Delta) -> str:
        return change.path.rpartition(".")[2]

    if absence := _ABSENCE.search(error):
        gone = "".join(absence.groups(""))
        found = [
            change
            for change in _changes(old, new, {gone})
            if name(change) == gone
            and (change.kind is How.REMOVED or change.shim is False)
            and any(p.split(".")[-2:][0] in said for p in (change.path, *change.names))
        ]
    else:
        called = set(_CALLED.findall(error))
        quoted = set(re.findall(r"['\"`](\w+)['\"`]", error))
        found = [
            change
            for change in _changes(old, new, quoted or called)
            if change.kind is How.SIGNATURE
            and name(change) in (called or used)
            and (
                any(f"`{word}`" in change.detail for word in quoted) if quoted else change.breaking
            )
        ]

    def closeness(change: Delta) -> int:
        return len((said | used).intersection(change.path.split(".")))

    best = [change for change in found if closeness(change) == max(map(closeness, found))]
    return tuple(map(str, best)) if len(best) <= _MOST_CHANGES else ()
