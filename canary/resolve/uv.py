"""Call uv, with the user's indexes and nothing else of their setup."""

import tempfile
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import tomli_w
import uv

from canary._util import processes
from canary._util.errors import Trouble
from canary._util.variables import NETWORK, SYSTEM, inherited
from canary._util.words import without_credentials
from canary.resolve import uv_output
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
        passwords = inherited(["UV_INDEX_*_PASSWORD"]).values()
        self._passwords = [password for password in passwords if len(password) >= 8]

    def new_folder(self) -> Path:
        """Make a place for the files of one call, which may hold an index's credentials."""
        return Path(tempfile.mkdtemp(dir=self._folder))

    def __call__(
        self,
        *arguments: str | Path,
        settings: Mapping[str, Any] | None = None,
        variables: Mapping[str, str] | None = None,
        log: list[str] | None = None,
    ) -> str:
        """Run uv with the user's indexes and `settings` as its only configuration.

        With `log`, uv logs what it does, and those lines go there and not to the result.
        """
        folder = self.new_folder()
        document = tomli_w.dumps({**self.indexes.uv_settings(), **(settings or {})})
        (folder / "uv.toml").write_text(document, encoding="utf-8")
        options = ["--config-file", "uv.toml", "--no-python-downloads", "--color", "never"]
        self.has_begun.set()
        variables = {"UV_NO_WRAP": "1", **(variables or {})}
        if log is not None:
            variables["RUST_LOG"] = uv_output.LOGGED
        status, output = self.run([self._program, *options, *arguments], folder, variables)
        if log is not None:
            output = uv_output.without_log(output, log)
        if status:
            raise uv_output.diagnose(output)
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
