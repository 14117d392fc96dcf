"""Ask the index about each package once in a run.

uv's own cache errs both ways. It trusts a page for as long as the index says, which can hide a
new release for ten minutes; and from a mirror that says nothing, it fetches every page again for
every resolution. So each resolution is first tried offline, and stands only if uv's log shows that
it lacked nothing and read only pages that this run has fetched. Otherwise it is done online.
"""

import contextlib
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from canary._util.errors import Conflict, Obstacle, Uninstallable
from canary.resolve.uv_output import needed_network, pages

# Calls uv with further options, and appends the lines of its log. The result is the versions, or
# None if one is from a branch or a file elsewhere, which may have changed unseen.
Call = Callable[[Sequence[str], list[str]], Mapping[str, str] | None]


@dataclass(frozen=True)
class _Draft:
    """What an offline resolution showed."""

    stands: bool
    stale: frozenset[str]
    versions: Mapping[str, str]


class Freshness:
    def __init__(self, *, is_routed: bool) -> None:
        self._is_routed = is_routed
        self._changed = threading.Condition()
        self._fetched: frozenset[str] = frozenset()
        self._under_way: set[str] = set()

    def resolve(self, solve: Call, look_up: Callable[[Mapping[str, str]], Call]) -> None:
        """Call `solve` until its result is fresh. `look_up` only asks the index about versions."""
        if self._is_routed:
            self._always_online(solve)
            return
        with self._changed:
            # Pages that are on their way are most likely needed here too.
            self._changed.wait_for(lambda: not self._under_way)
        draft = self._offline(solve)
        while draft.stale and self._wait_or_claim(draft.stale):
            draft = self._offline(solve)
        if draft.stale and draft.stale <= draft.versions.keys():
            # One wave of requests, where resolving takes one for each level of dependencies.
            with contextlib.suppress(Uninstallable):
                self._online(look_up({n: draft.versions[n] for n in draft.stale}), draft.stale)
            draft = self._offline(solve)
        if not draft.stands:
            self._online(solve, draft.stale)

    def _always_online(self, solve: Call) -> None:
        """Resolve with no offline attempt.

        Offline, uv would pass over the router, and take a bound name from the next index.
        """
        fetched, log = self._fetched, list[str]()
        if fetched:
            with contextlib.suppress(Conflict):
                solve([], log)
                if pages(log) <= fetched:
                    return
        stale, log = pages(log) - fetched, []
        solve([f"--refresh-package={name}" for name in stale] if fetched else ["--refresh"], log)
        with self._changed:
            self._fetched |= stale if fetched else pages(log)

    def _wait_or_claim(self, stale: frozenset[str]) -> bool:
        """Wait if another resolution has asked for some of these pages, and say whether it has."""
        with self._changed:
            if stale & (self._fetched | self._under_way):
                return self._changed.wait_for(lambda: not stale & self._under_way)
            self._under_way |= stale
            return False

    def _offline(self, solve: Call) -> _Draft:
        fetched, log, versions, refusal = self._fetched, list[str](), None, None
        try:
            versions = solve(["--offline"], log)
        except Obstacle as error:
            refusal = error
        read = pages(log)
        is_sound = bool(read) and read <= fetched and not needed_network(log)
        if is_sound and isinstance(refusal, Conflict):
            raise refusal
        return _Draft(is_sound and versions is not None, frozenset(read - fetched), versions or {})

    def _online(self, call: Call, stale: frozenset[str]) -> None:
        log: list[str] = []
        fetched: set[str] = set()
        try:
            call([f"--refresh-package={name}" for name in sorted(stale)], log)
            # If uv came to log its requests in other words, no offline result would stand.
            fetched = pages(log) if needed_network(log) else set()
        finally:
            with self._changed:
                self._fetched |= fetched
                self._under_way -= stale
                self._changed.notify_all()
