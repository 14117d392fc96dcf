"""Compare two releases, for the terminal's list and the guide."""

import re
from collections import defaultdict
from dataclasses import dataclass

from packaging.utils import canonicalize_name

from canary._util.errors import Trouble
from canary.api.changes import Delta, compare
from canary.api.library import Api
from canary.api.surface import Surface
from canary.model.subject import is_for_developers
from canary.packages.distribution import Distribution

FORMAT = 1


@dataclass(frozen=True)
class Need:
    """A requirement that changed. None where there was, or is, no such requirement."""

    name: str
    before: str | None
    after: str | None


@dataclass(frozen=True)
class Side:
    name: str
    version: str

    def __str__(self) -> str:
        return f"{self.name} {self.version}".strip()


@dataclass(frozen=True, kw_only=True)
class Diff:
    format: int = FORMAT
    old: Side
    new: Side
    changes: tuple[Delta, ...]
    requirements: tuple[Need, ...]
    # Public modules that are compiled without a stub, or that do not parse.
    unread: tuple[str, ...]

    @property
    def breaks(self) -> list[Delta]:
        return [change for change in self.changes if change.public and change.breaking]


def _needs(distribution: Distribution) -> dict[str, str]:
    found = defaultdict(set, {"Python": {distribution.metadata.get("requires_python", "any")}})
    for extra in distribution.extras:
        found[f"the extra {extra}"].add("offered")
    for requirement in distribution.requirements:
        if any(map(is_for_developers, re.findall(r'extra == "(.+?)"', str(requirement.marker)))):
            continue
        extras = f"[{','.join(sorted(requirement.extras))}] " if requirement.extras else ""
        marker = f"; {requirement.marker}" if requirement.marker else ""
        bounds = requirement.url or str(requirement.specifier) or "any"
        found[canonicalize_name(requirement.name)].add(extras + bounds + marker)
    return {name: " or ".join(sorted(lines)) for name, lines in found.items()}


def compare_releases(old: Distribution, new: Distribution, private: tuple[str, ...] = ()) -> Diff:
    surfaces = Surface(Api(old), private), Surface(Api(new), private)
    for distribution, surface in zip((old, new), surfaces, strict=True):
        if set(surface.api.module_names) <= surface.api.unread | surface.api.namespaces:
            raise Trouble(f"{distribution} has no Python source or stub to read an API from")
    before, after = _needs(old), _needs(new)
    needs = (Need(name, before.get(name), after.get(name)) for name in sorted({*before, *after}))
    return Diff(
        old=Side(old.name, old.version),
        new=Side(new.name, new.version),
        changes=tuple(compare(*surfaces)),
        requirements=tuple(need for need in needs if need.before != need.after),
        unread=tuple(sorted({m for s in surfaces for m in s.api.unread if s.is_public(m)})),
    )
