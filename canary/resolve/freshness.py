"""Asking the index about each package once in a run.

uv's own cache errs both ways. It trusts a page for as long as the index says, which can hide a
new release for ten minutes; and from a mirror that says nothing, it fetches every page again for
every resolution. So each resolution is first tried offline, and stands only if uv's log shows that
it lacked nothing and read only pages that this run has fetched. Otherwise it is done online.
"""

import re
import threading
from collections.abc import Callable, Sequence

from canary.errors import Conflict, Obstacle

LOGGED = "uv_client::registry_client=trace,uv_client::cached_client=debug"
_PAGE = re.compile(r"(?m)^TRACE Fetching metadata for `?([\w.-]+)")
_REQUEST = re.compile(r"(?m)^DEBUG Sending ")

# Resolves with further options for uv, and appends uv's log. The result says whether the index
# alone supplied the packages: a branch or a file elsewhere may have changed unseen.
Attempt = Callable[[Sequence[str], list[str]], bool]


class Freshness:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._fetched: set[str] = set()
        self._under_way: set[str] = set()

    def resolve(self, attempt: Attempt) -> None:
        with self._changed:
            # Pages that are on their way are most likely needed here too.
            self._changed.wait_for(lambda: not self._under_way)
        stale = self._offline(attempt)
        if stale and self._wait_or_claim(stale):
            stale = self._offline(attempt)
        if stale is not None:
            self._online(attempt, stale)

    def _wait_or_claim(self, stale: set[str]) -> bool:
        """Whether another resolution has asked for some of these pages meanwhile."""
        with self._changed:
            if stale & (self._under_way | self._fetched):
                return self._changed.wait_for(lambda: not stale & self._under_way)
            self._under_way |= stale
            return False

    def _offline(self, attempt: Attempt) -> set[str] | None:
        """The pages that it read and that may be out of date. None if the result stands."""
        with self._changed:
            fetched = set(self._fetched)
        log: list[str] = []

        def read() -> set[str]:
            return set(_PAGE.findall("".join(log)))

        def stands() -> bool:
            return bool(read()) and read() <= fetched and not _REQUEST.search("".join(log))

        try:
            if attempt(["--offline"], log) and stands():
                return None
        except Obstacle as error:
            if isinstance(error, Conflict) and stands():
                raise
        return read() - fetched

    def _online(self, attempt: Attempt, stale: set[str]) -> None:
        log: list[str] = []
        fetched: list[str] = []
        try:
            attempt([f"--refresh-package={name}" for name in sorted(stale)], log)
            # If uv came to log its requests in other words, no offline result would stand.
            fetched = _PAGE.findall("".join(log)) if _REQUEST.search("".join(log)) else []
        finally:
            with self._changed:
                self._fetched.update(fetched)
                self._under_way -= stale
                self._changed.notify_all()
