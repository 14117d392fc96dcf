"""Signatures against each other, and against a call."""

import difflib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from canary._util.words import counted, shortened
from canary.api.model import Parameter, Passing, Signature


@dataclass(frozen=True)
class Difference:
    text: str
    # Whether a call that fitted no longer does.
    breaks: bool


def _kept(old: Signature, new: Signature, was: Parameter, now: Parameter) -> Iterator[Difference]:
    name, places = now.name, [p.name for p in new.positional]
    if now.is_required and not was.is_required:
        yield Difference(f"`{name}` is now required", True)
    elif was.is_required and not now.is_required:
        yield Difference(f"`{name}` is now optional", False)
    elif was.default != now.default and "..." not in (was.default, now.default):
        before, after = (shortened(str(p.default), 40) for p in (was, now))
        yield Difference(f"`{name}` defaults to `{after}`, not `{before}`", False)
    is_as_marked = was.name.startswith("__") and now.passing is Passing.POSITION
    if was.passing is not now.passing and now.passing is not Passing.EITHER and not is_as_marked:
        yield Difference(f"`{name}` is now {now.passing}", True)
    elif was in old.positional and (at := old.positional.index(was)) != places.index(name):
        yield Difference(f"`{name}` moved from position {at + 1} to {places.index(name) + 1}", True)


def _differences(old: Signature, new: Signature) -> Iterator[Difference]:
    unmatched = {p.name: p for p in new.parameters if not p.is_variadic}
    for was in old.parameters:
        if was.is_variadic:
            if not new.passed(was.passing):
                yield Difference(f"`{was}` is gone", True)
            continue
        name = was.name
        # Stubs and older code mark a positional-only parameter with two underscores.
        if was.passing is Passing.POSITION or name.startswith("__"):
            at = old.parameters.index(was)
            name = new.positional[at].name if at < len(new.positional) else name
        if name in unmatched:
            yield from _kept(old, new, was, unmatched.pop(name))
            continue
        by_name = was.passing is Passing.POSITION or new.passed(Passing.KWARGS)
        by_place = was.passing is Passing.KEYWORD or new.passed(Passing.ARGS)
        text = f"`{name}` is no longer named" if by_name and by_place else f"`{name}` is gone"
        yield Difference(text, not (by_name and by_place) and not name.startswith("_"))
    for now in unmatched.values():
        text = f"`{now.name}` is new{' and required' if now.is_required else ''}"
        yield Difference(text, now.is_required and not old.takes_anything)
    for now in new.passed(Passing.ARGS, Passing.KWARGS):
        if not old.passed(now.passing):
            yield Difference(f"`{now}` is new", False)
    if old.is_async != new.is_async:
        yield Difference(f"it is {'now' if new.is_async else 'no longer'} async", True)


def differences(old: Sequence[Signature], new: Sequence[Signature]) -> list[Difference]:
    """List the differences between each old overload and the new one that suits it best."""
    found: list[Difference] = []
    for was in old if new and old != new else ():
        options = (list(_differences(was, now)) for now in new)
        found += min(options, key=lambda option: (sum(d.breaks for d in option), len(option)))
    return sorted(dict.fromkeys(found), key=lambda difference: not difference.breaks)


@dataclass(frozen=True)
class Arguments:
    positional: int
    keywords: tuple[str, ...]
    # There may be more: behind `*args` or `**kwargs`, or left out of an example.
    is_partial: bool = False


def _quoted(names: Sequence[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _misfits(signature: Signature, given: Arguments) -> Iterator[str]:
    places = signature.positional
    filled = [parameter.name for parameter in places[: given.positional]]
    if not signature.passed(Passing.KWARGS):
        unused = [k for k in signature.keywords if k not in (*given.keywords, *filled)]
        for keyword in (k for k in given.keywords if k not in signature.keywords):
            close = difflib.get_close_matches(keyword, unused, n=1, cutoff=0.7)
            yield f"takes no keyword `{keyword}`" + (f" (it has `{close[0]}`)" if close else "")
    if given.positional > len(places) and not signature.passed(Passing.ARGS):
        yield f"takes {counted(len(places), 'positional argument')}, not {given.positional}"
    if twice := [k for k in given.keywords if k in filled and k in signature.keywords]:
        yield f"gets {_quoted(twice)} twice"
    named = [keyword for keyword in given.keywords if keyword in signature.keywords]
    absent = [p.name for p in signature.parameters if p.is_required]
    if (absent := [n for n in absent if n not in (*filled, *named)]) and not given.is_partial:
        yield f"needs {_quoted(absent)}"


def misfit(signatures: Sequence[Signature], given: Arguments) -> str:
    """Say why a call fits none of the signatures. Empty if it fits one, or if there are none."""
    options = [list(_misfits(signature, given)) for signature in signatures]
    options.sort(key=len)
    return " and ".join(options[0]) if options else ""
