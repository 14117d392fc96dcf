"""The versions around one trial or between two, and how to ask for any of them."""

from packaging.version import Version

from canary.model.evidence import Trial
from canary.model.pins import Request, exactly
from canary.model.requests import admitting
from canary.search.culprits import Move


class Span:
    def __init__(self, good: Trial, bad: Trial | None = None) -> None:
        self.good, self.bad = good, bad or good
        self.setup = self.bad.cell.setup
        self._packages = [p for end in (good, self.bad) for p in end.cell.resolution.packages]

    @property
    def dropped(self) -> dict[str, str]:
        """The packages that only the good end has."""
        return {name: v for name, v in self.good.pins.items() if name not in self.bad.pins}

    def request(self, move: Move, *, bounded: bool = True) -> Request:
        """Ask for a move. If `bounded`, what it forces along stays between the two ends."""
        good, bad = self.good.pins, self.bad.pins
        versions = {**move.base, **move.fixed}
        from_url = {
            p.name: p.pin for p in self._packages if p.url and versions.get(p.name) == p.label
        }
        indexed = {name: v for name, v in versions.items() if name not in from_url}
        fixed = sorted(pin for pin in move.fixed.items() if pin[0] in indexed)
        constraints = [*exactly(fixed), *from_url.values()]
        # Left free, the resolver would get around a conflict with some ancient release.
        for name in sorted((good.keys() & bad.keys() & indexed.keys()) - move.fixed.keys()):
            low, high = sorted((Version(good[name]), Version(bad[name])))
            constraints += [f"{name}>={low.public},<={high.public}"] if bounded else []
        as_of = self.bad.request.as_of
        later = (
            p.name for p in self._packages if as_of and not (p.uploaded and p.uploaded <= as_of)
        )
        request = Request(
            overrides=self.bad.request.overrides,
            constraints=tuple(constraints),
            prefer=tuple(sorted(indexed.items())),
            as_of=as_of,
            undated=tuple(sorted({*later, *move.fixed})) if as_of else (),
            at_once=True,
            uncapped=(*self.good.cell.resolution.uncapped, *self.bad.cell.resolution.uncapped),
        )
        return admitting(self.setup, request, [*good.items(), *bad.items(), *move.fixed.items()])
