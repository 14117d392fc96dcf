"""Suggest where a name that is not there may have gone."""

import difflib

from canary.api.library import Api
from canary.api.model import Sort, Symbol, is_private


def public_path(api: Api, symbol: Symbol) -> str | None:
    """Find the shortest public path among the modules that name a symbol."""
    parts = symbol.path.split(".")
    parents = (".".join(parts[:end]) for end in range(1, len(parts)))
    homes = {*parents, *api.mentioning(symbol.name, symbol.path)}
    for name in sorted(homes, key=lambda name: (name.count("."), name)):
        module = api.module(name) if not is_private(f"{name}.{symbol.name}") else None
        if module and symbol.name in (module.exports or [symbol.name]):
            own, found = module.members.get(symbol.name), api.member(module, symbol.name)
            is_meant = not own or not own.is_incidental or module.exports
            if is_meant and found and found.path == symbol.path:
                return f"{name}.{symbol.name}"
    return None


def elsewhere(api: Api, path: str, name: str) -> list[str]:
    """Return the paths of the library's modules, classes and functions that are called `name`."""
    top = path.partition(".")[0]
    found = {m for m in api.module_names if m.startswith(f"{top}.") and m.endswith(f".{name}")}
    for home in api.mentioning(name, top, r"(?m)^((class|def|async def) WORD\b|WORD *[:=])"):
        module = api.module(home)
        if (own := module and module.members.get(name)) and not own.is_incidental:
            found.add(public_path(api, own) or own.path)
    return sorted([path for path in found if not is_private(path)] or found)


def hint(api: Api, owner: Symbol, name: str) -> str:
    if owner.kind is Sort.MODULE and 0 < len(places := elsewhere(api, owner.path, name)) <= 3:
        return f"; it has {' and '.join(places)}"
    holders = api.lineage(owner) if owner.kind is Sort.CLASS else api.sources(owner)
    members = (member for holder in holders for member in holder.members.values())
    names = {m.name for m in members if not m.is_incidental and not is_private(m.name)}
    close = difflib.get_close_matches(name, sorted(names), n=1, cutoff=0.75)
    return f"; the nearest name is {close[0]}" if close else ""
