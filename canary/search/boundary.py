"""Finding, among one package's releases, where the failure at the bad end begins."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from canary.search.bisection import narrow

# The wording of an error may change with every release, so only its last change is looked for.
_MOST_CHANGES = 1
# Most breaks that get mended are mended within a few releases.
_LIKELY_FIXES = (1, 2, 4)


@dataclass(frozen=True)
class Probe:
    """What a test did under some pins."""

    pins: Mapping[str, str]
    # The gist of the error. None for a pass.
    error: str | None = None
    # The packages that the failure points at, most likely first.
    suspects: tuple[str, ...] = ()
    # Those that only the test's name and its file's imports point at.
    hunches: tuple[str, ...] = ()
    # It counts as a pass, because it fails no sooner than in the control.
    only_as_far: bool = False

    @property
    def passed(self) -> bool:
        return self.error is None


def passes(probe: Probe | None) -> bool | None:
    return None if probe is None else probe.passed


def in_words(probe: Probe | None) -> str:
    if probe and probe.only_as_far:
        return "gets as far as the control"
    return {None: "no answer", True: "passes", False: "fails"}[passes(probe)]


@dataclass(frozen=True)
class Boundary:
    package: str
    good: Probe
    bad: Probe
    # Releases between the two that gave no answer.
    untested: tuple[str, ...] = ()
    # Later releases at which the error turns into another, in order.
    changes: tuple[Probe, ...] = ()

    @property
    def last_good(self) -> str:
        return self.good.pins[self.package]

    @property
    def first_bad(self) -> str:
        return self.bad.pins[self.package]


def find_boundary(
    package: str,
    versions: Sequence[str],
    ends: tuple[Probe, Probe],
    probe: Callable[[list[str]], Sequence[Probe | None]],
    width: int,
    hints: Sequence[str] = (),
) -> Boundary:
    """`versions` leads from the good end to the bad one, up or down, and includes both.

    The search follows the error back from the bad end, so that it does not stop at an earlier
    break that was mended.
    """
    last = len(versions) - 1
    seen: dict[int, Probe | None] = {0: ends[0], last: ends[1]}
    first = [versions.index(hint) for hint in hints if hint in versions]

    # Most breaks come with a new major or minor version.
    series = [version.split(".")[:2] for version in versions]
    likely = {place for place in range(1, len(versions)) if series[place] != series[place - 1]}

    def look(places: list[int]) -> list[Probe | None]:
        new = [place for place in places if place not in seen]
        seen.update(zip(new, probe([versions[place] for place in new]), strict=True))
        return [seen[place] for place in places]

    def at(place: int) -> Probe:
        found = seen[place]
        assert found
        return found

    def start_of(bad: int, error: str | None) -> tuple[int, int]:
        """Where `error` begins or, with None, where failing does."""

        def is_before(found: Probe | None) -> bool | None:
            return found.error != error if found and error else passes(found)

        good = max(place for place, found in seen.items() if place < bad and is_before(found))
        bad = min(place for place, found in seen.items() if place > good and found)
        return narrow(
            good, bad, lambda places: list(map(is_before, look(places))), width, first, likely
        )

    bad, changes = last, list[Probe]()
    while True:
        good, bad = start_of(bad, at(bad).error if len(changes) < _MOST_CHANGES else None)
        if not at(good).passed:
            bad, changes = good, [at(bad), *changes]
            continue
        later = look([bad + step for step in _LIKELY_FIXES if bad + step < last])
        if not any(map(passes, later)):
            untested = tuple(versions[good + 1 : bad])
            return Boundary(package, at(good), at(bad), untested, tuple(changes))
        bad, changes = last, []
