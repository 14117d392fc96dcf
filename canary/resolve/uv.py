"""Calling uv, and telling its failures apart."""

import fnmatch
import os
import re
import tempfile
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import tomli_w
import uv
from packaging.utils import canonicalize_name

from canary._util import processes
from canary._util.errors import BuildFailed, Conflict, Obstacle, Trouble, Uninstallable
from canary._util.variables import NETWORK, SYSTEM, inherited
from canary._util.words import without_credentials
from canary.resolve.indexes import ADDRESS_VARIABLES, Indexes

_TIMEOUT = 3600
_BUILD_VARIABLES = (
    *("CC", "CXX", "FC", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "CPATH", "LIBRARY_PATH"),
    *("PKG_CONFIG_PATH", "CMAKE_*", "CARGO_HOME", "RUSTUP_*", "SDKROOT", "MACOSX_*"),
    *("SOURCE_DATE_EPOCH", "*_PRETEND_VERSION*", "PDM_BUILD_SCM_VERSION"),
)
# uv runs the build scripts of new releases, so it too gets only the variables that it needs.
_VARIABLES = (
    *SYSTEM,
    *NETWORK,
    *("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "XDG_*", "TMPDIR", "TEMP", "TMP"),
    *("NETRC", "SSH_AUTH_SOCK", "GIT_SSH*", "GIT_SSL_*", "GIT_CONFIG_*", "DBUS_SESSION_*"),
    *("UV_INDEX_*", "UV_CACHE_DIR", "UV_HTTP_*", "UV_CONCURRENT_*", "UV_KEYRING_PROVIDER"),
    *("UV_CREDENTIALS_DIR", "UV_INSECURE_HOST", "UV_NATIVE_TLS", "UV_SYSTEM_CERTS", "UV_TLS_*"),
    *("UV_PYTHON_INSTALL_DIR", "UV_MANAGED_PYTHON", "UV_NO_MANAGED_PYTHON", "PYENV_*"),
    *_BUILD_VARIABLES,
)
_LOG_LINE = re.compile(r"(?m)^(?:TRACE|DEBUG|INFO|WARN) .*\n")
_OUTSIDE_TROUBLE = re.compile(
    r"Failed to fetch|Request failed after|HTTP status (server|client) error|error sending request"
    r"|could not be queried|returned a 403|Received some unexpected|Git operation failed"
    r"|No space left|Disk quota|has no publish time|missing an upload date|invalid package format"
)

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


def last_line(output: str) -> str:
    return output.strip().rpartition("\n")[2].strip()


def network_failure(output: str) -> str | None:
    """The line in a failed build's output which shows that the machine, not the package, failed."""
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
    """uv's error without its preamble, hints and the build backend's output."""
    error = output[max(output.find("error: "), 0) :].split("\n\n")[0]
    error = error.replace("error: No solution found when resolving dependencies", "")
    return re.sub(r"^(error|cause): ", "", " ".join(error.split())).replace(" cause: ", ": ")


def _backend_output(output: str) -> str:
    """What the build backend printed, which comes after uv's error or before it."""
    before, _, after = re.split(r"\n\s*hint:", output)[0].partition("error: Failed to ")
    if "[std" in after:
        return after[after.index("[std") :]
    return before if "backend returned" in after else ""


def _diagnose(output: str) -> Obstacle:
    explanation = _explanation(output)
    own_words = re.sub(r"(?s)\[std(out|err)\].*?(?=\n\s*hint:|\Z)", "", output)
    # uv reports a refused login, or a date that the index cannot filter by, as "no solution".
    if trouble := _OUTSIDE_TROUBLE.search(own_words):
        line = next(line for line in own_words.splitlines() if trouble[0] in line)
        cause = explanation if trouble[0] in explanation else line.strip().split(": ", 1)[-1]
        return Trouble(cause, output)
    if "No space left" in output:
        return Trouble("No space left on device", output)
    if built := re.search(r"Failed to (?:download and )?build `([^`=@ ]*)([^`]*)`", output):
        what, printed = built[1] + built[2].split(" @")[0], _backend_output(output)
        if unreachable := network_failure(printed):
            return Trouble(f"cannot build {what}: {unreachable}", output)
        message = f"{what} does not build: {last_line(printed) or explanation.partition('`: ')[2]}"
        return BuildFailed(message, output, package=canonicalize_name(built[1]))
    if "No solution found" in output:
        return Conflict(explanation, output)
    if re.search(r"Failed to install|incompatible with", output):
        return Uninstallable(explanation, output)
    return Trouble(f"uv: {explanation}", output)


class Uv:
    def __init__(self, indexes: Indexes, scratch: Path) -> None:
        self.indexes = indexes
        self.has_begun = threading.Event()
        self._folder = Path(tempfile.mkdtemp(prefix="uv-", dir=scratch))
        self._program = uv.find_uv_bin()
        self._variables = {
            name: value
            for name, value in inherited(_VARIABLES).items()
            if name not in ADDRESS_VARIABLES
        }
        self.build_variables = sorted(inherited(_BUILD_VARIABLES).items())
        self._passwords = [
            value
            for name, value in os.environ.items()
            if fnmatch.fnmatch(name, "UV_INDEX_*_PASSWORD") and len(value) >= 8
        ]

    def new_folder(self) -> Path:
        """A place for the files of one call, which may hold an index's credentials."""
        return Path(tempfile.mkdtemp(dir=self._folder))

    def __call__(
        self,
        *arguments: str | Path,
        settings: Mapping[str, Any] | None = None,
        variables: Mapping[str, str] | None = None,
        log: list[str] | None = None,
    ) -> str:
        """Run uv with the user's indexes and `settings` as its only configuration.

        What RUST_LOG makes it print goes to `log`, and not to the result.
        """
        folder = self.new_folder()
        document = tomli_w.dumps({**self.indexes.uv_settings(), **(settings or {})})
        (folder / "uv.toml").write_text(document, encoding="utf-8")
        options = ["--config-file", "uv.toml", "--no-python-downloads", "--color", "never"]
        self.has_begun.set()
        variables = {"UV_NO_WRAP": "1", **(variables or {})}
        status, output = self.run([self._program, *options, *arguments], folder, variables)
        if log is not None:
            log += _LOG_LINE.findall(output)
            output = _LOG_LINE.sub("", output)
        if status:
            raise _diagnose(output)
        return output

    def sync(self, interpreter: Path, lock: Path) -> None:
        """Install copies, through which nothing can edit uv's cache."""
        self("pip", "sync", "--quiet", "--link-mode", "copy", "--python", interpreter, lock)

    def run(
        self, command: Sequence[str | Path], folder: Path, variables: Mapping[str, str]
    ) -> tuple[int, str]:
        """Run uv, or a step of a build as uv would: its status, and its output without secrets."""
        given = {**self._variables, **variables}
        words = list(map(str, command))
        status, printed, _ = processes.capture(words, given, folder, _TIMEOUT, merged=True)
        output = without_credentials(printed.decode(errors="replace"))
        for password in self._passwords:
            output = output.replace(password, "***")
        if status is None:
            raise Trouble(f"{Path(command[0]).stem} did not finish within {_TIMEOUT} s", output)
        return status, output
