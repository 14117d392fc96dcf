"""Noticing where uv has passed over something that the index failed to serve.

uv takes a file that it cannot read for a release that does not fit, and a login page for a package
without releases. It then steps back in silence, or reports a conflict.
"""

import re
from collections.abc import Callable

from canary._util.errors import Trouble, Uninstallable

LOGGED = "uv_resolver::resolver=debug"
_SELECTED = re.compile(r"DEBUG Selecting: ([\w.-]+)\S*==\S+ .*\((.+)\)")
_FROM_URL = re.compile(r"DEBUG Searching for a compatible version of ([\w.-]+)\S* @ ")
_UNREADABLE = re.compile(r"WARN ([\w.-]+) has (an invalid package format|\w+ metadata)")
_WANTING = re.compile(r"DEBUG No compatible version found for: ([\w.-]+)")
_DAMAGED = re.compile(r"Failed to extract archive|Hash mismatch for")

# Lists a package's releases, and raises Trouble if the index's answer is no listing.
Listing = Callable[[str], object]


def check(log: list[str], listing: Listing, *, lowest: bool) -> None:
    """Raise Trouble if the resolution that wrote `log` may have been another on a sound index."""
    files = {}
    for line in log:
        if selected := _SELECTED.match(line):
            files[selected[1]] = selected[2]
        # Old releases with faulty metadata are common, and no installer takes them.
        elif (found := _UNREADABLE.match(line)) and not (lowest and "metadata" in found[2]):
            file = files.get(found[1], f"a file of {found[1]}")
            raise Trouble(f"the index serves {file} with {found[2]}", "".join(log[-50:]))
    _check_pages(log, listing)


def check_failure(error: Uninstallable, log: list[str], listing: Listing) -> None:
    """Raise Trouble if the index is behind `error`."""
    if _DAMAGED.search(error.details.partition("[std")[0]):
        raise Trouble(f"the index serves a damaged file: {error}", error.details) from None
    _check_pages(log, listing)


def _check_pages(log: list[str], listing: Listing) -> None:
    selected = {
        found[1] for line in log if (found := _SELECTED.match(line) or _FROM_URL.match(line))
    }
    for name in sorted({found[1] for line in log if (found := _WANTING.match(line))} - selected):
        listing(name)
