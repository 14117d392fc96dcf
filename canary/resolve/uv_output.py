"""Read what uv prints: its errors, its log and its list of interpreters.

No other module knows uv's words. Resolutions need none, as they come as a pylock.toml, but uv has
no structured form of its errors or its log. tests/real/test_uv_versions.py provokes each of them.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import replace

from packaging.utils import canonicalize_name
from packaging.version import Version

from canary._util.errors import (
    BuildFailed,
    Cap,
    Conflict,
    Obstacle,
    Trouble,
    Uninstallable,
    Unrecognised,
)

# The value of RUST_LOG with which uv logs the lines that are read here.
LOGGED = (
    "uv_client::registry_client=trace,uv_client::cached_client=debug,uv_resolver::resolver=debug"
)
_PAGE = re.compile(r"TRACE Fetching metadata for `?([\w.-]+)")
_SELECTED = re.compile(r"DEBUG Selecting: ([\w.-]+)\S*==\S+ .*\((.+)\)")
_FROM_URL = re.compile(r"DEBUG Searching for a compatible version of ([\w.-]+)\S* @ ")
_UNREADABLE = re.compile(r"WARN ([\w.-]+) has (an invalid package format|\w+ metadata)")
_WANTING = re.compile(r"DEBUG No compatible version found for: ([\w.-]+)")
_LOG_LINE = re.compile(r"(?m)^(?:TRACE|DEBUG|INFO|WARN) .*\n")
_OUTSIDE_TROUBLE = re.compile(
    r"Failed to fetch|Request failed after|HTTP status (server|client) error|error sending request"
    r"|could not be queried|returned a 403|Received some unexpected|Git operation failed"
    r"|No space left|Disk quota|has no publish time|missing an upload date|invalid package format"
)
_DAMAGED = re.compile(r"Failed to extract archive|(Hash|Size) mismatch for")
_OWN_TROUBLE = re.compile(r"No interpreter found|uv\.lock|lockfile")
_CAP = re.compile(r"([\w.-]+)\S* depends? on ([\w.-]+)(?:\[\S+\])?([<>=!~]\S+?),?(?= |$)")

# How Python, requests, curl, git, cargo, npm and Go say that a host is out of reach or order.
_NO_NETWORK = re.compile(
    r"<urlopen error (?!unknown url|\[Errno 2\])|Max retries exceeded|RemoteDisconnected: "
    r"|Connection ?(refused|reset|aborted|timed out)|(Network|Host) is unreachable|No route to host"
    r"|failure in name resolution|Name or service not known|nodename nor servname|getaddrinfo \w"
    r"|(Could not|Couldn't|unable to) resolve (host|proxy)|(Failed|Couldn't) (to )?connect to"
    r"|(HTTP Error|returned error:) (5\d\d|429|40[78])|\b5\d\d Server Error|\b429 Client Error"
    r"|(TimeoutError|socket\.timeout): .*timed out|Read timed out|IncompleteRead\(\d"
    r"|CERTIFICATE_VERIFY_FAILED|\b(ECONNREFUSED|ECONNRESET|ETIMEDOUT|EAI_AGAIN)\b|dial tcp"
    r"|No space left on device",
    re.IGNORECASE,
)
# How setuptools, shells, CMake, Meson, maturin and cargo say that a compiler is not there.
_COMPILER = r"(?<![\w.+-])(?:[\w.-]+-)?(?:g?cc|[cg]\+\+|clang\+*|cl\.exe|gfortran|rustc|cargo)"
_NO_COMPILER = re.compile(
    rf"{_COMPILER}['`]?( failed)?:? (No such file|(command )?not found)"
    rf"|(No such file or directory:|unable to execute) '\S*?{_COMPILER}'"
    r"|Microsoft Visual C\+\+ [\d.]+ (or greater )?is required|Unknown compiler\(s\)"
    r"|No CMAKE_\w+_COMPILER could be found|can't find Rust compiler"
    r"|Cargo, the Rust package manager, is not installed|Python\.h: No such file"
)


def lacks_compiler(output: str) -> bool:
    """Tell whether a build failed as this machine cannot compile extensions."""
    return bool(_NO_COMPILER.search(output))


def last_line(output: str) -> str:
    return output.strip().rpartition("\n")[2].strip()


def network_failure(output: str) -> str | None:
    """Find the line of a failed build which shows that the machine, not the package, failed."""
    start = output.find("Traceback (most recent call last)")
    # A build may get over a failed download. What it died of is in the traceback, unless that
    # only says that another program failed.
    if start >= 0 and not re.search(r"exit (status|code)", last_line(output)):
        output = output[start:]
    # Tracebacks quote source code, under the line that names its file.
    lines = re.sub(r'(?m)^ *File ".*\n.*', "", output).splitlines()
    said = (line.strip() for line in reversed(lines) if "warning" not in line.lower())
    return next(filter(_NO_NETWORK.search, said), None)


def _explanation(output: str) -> str:
    """Return uv's error without its preamble, hints and the build backend's output."""
    error = output[max(output.find("error: "), 0) :].split("\n\n")[0]
    error = error.replace("error: No solution found when resolving dependencies", "")
    return re.sub(r"^(error|cause): ", "", " ".join(error.split())).replace(" cause: ", ": ")


def _backend_output(output: str) -> str:
    """Return what the build backend printed, which comes after uv's error or before it."""
    before, _, after = re.split(r"\n\s*hint:", output)[0].partition("error: Failed to ")
    if "[std" in after:
        return after[after.index("[std") :]
    return before if "backend returned" in after else ""


def _conflict(explanation: str, output: str) -> Conflict:
    premises = re.sub(r"we can conclude that .*?(\.( |$))", "", explanation)
    caps = tuple(Cap(*found) for found in _CAP.findall(premises))
    python = re.search(r"does not satisfy Python(\S+)", explanation)
    return Conflict(explanation, output, caps=caps, requires_python=python[1] if python else "")


def diagnose(output: str) -> Obstacle:
    """Turn the output of a failed call into an error whose type says whose fault it is."""
    explanation = _explanation(output)
    own_words = re.sub(r"(?s)\[std(out|err)\].*?(?=\n\s*hint:|\Z)", "", output)
    is_damaged = bool(_DAMAGED.search(own_words))
    # uv reports a refused login, or a date that the index cannot filter by, as "no solution".
    if trouble := _OUTSIDE_TROUBLE.search(own_words):
        line = next(line for line in own_words.splitlines() if trouble[0] in line)
        cause = explanation if trouble[0] in explanation else line.strip().split(": ", 1)[-1]
        return Trouble(cause, output)
    if "No space left" in output:
        return Trouble("No space left on device", output)
    error: Uninstallable
    if built := re.search(r"Failed to (?:download and )?build `([^`=@ ]*)([^`]*)`", output):
        what, printed = built[1] + built[2].split(" @")[0], _backend_output(output)
        if unreachable := network_failure(printed):
            return Trouble(f"cannot build {what}: {unreachable}", output)
        cause, package = (
            last_line(printed) or explanation.partition("`: ")[2],
            canonicalize_name(built[1]),
        )
        message, version = f"{what} does not build: {cause}", what.partition("==")[2]
        error = BuildFailed(message, output, package=package, version=version, cause=cause)
    elif "No solution found" in output:
        error = _conflict(explanation, output)
    elif re.search(r"Failed to install|incompatible with", output):
        error = Uninstallable(explanation, output)
    elif is_damaged or _OWN_TROUBLE.search(explanation):
        return Trouble(f"uv: {explanation}", output)
    else:
        doubt = "uv's message was not recognised, so a package may be at fault"
        return Unrecognised(f"{doubt}: {explanation}", output)
    return replace(
        error,
        is_dated="`exclude-newer`" in output,
        is_damaged=is_damaged,
        in_build_requirements="build-system.requires" in error.message,
    )


def without_log(output: str, log: list[str]) -> str:
    """Move the lines of uv's log from its output to `log`."""
    log += _LOG_LINE.findall(output)
    return _LOG_LINE.sub("", output)


def pages(log: list[str]) -> set[str]:
    """Name the packages whose page uv read, from the index or from its cache."""
    return {found[1] for line in log if (found := _PAGE.match(line))}


def needed_network(log: list[str]) -> bool:
    return any(line.startswith("DEBUG Sending ") for line in log)


def unreadable(log: list[str], *, lowest: bool) -> Iterator[str]:
    """Describe the files that uv could not read, and silently took for releases that do not fit."""
    files = {}
    for line in log:
        if selected := _SELECTED.match(line):
            files[selected[1]] = selected[2]
        # Old releases with faulty metadata are common, and no installer takes them.
        elif (found := _UNREADABLE.match(line)) and not (lowest and "metadata" in found[2]):
            yield f"{files.get(found[1], f'a file of {found[1]}')} with {found[2]}"


def wanting(log: list[str]) -> set[str]:
    """Name the packages of which uv found no release, as it does when it meets a login page."""
    chosen = (_SELECTED.match(line) or _FROM_URL.match(line) for line in log)
    lacking = {found[1] for line in log if (found := _WANTING.match(line))}
    return lacking - {found[1] for found in chosen if found}


def interpreters(listing: str) -> dict[Version, str]:
    """Read the path of each ordinary Python from `uv python list --output-format json`."""
    entries = json.loads(next(line for line in listing.splitlines() if line.startswith("[")))
    return {Version(e["version"]): e["path"] for e in entries[::-1] if e["variant"] == "default"}
