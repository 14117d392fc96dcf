"""Finding interpreters."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from packaging import tags
from packaging.markers import Marker
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import Version

from canary.errors import Obstacle, Trouble, UsageError
from canary.project.settings import OLDEST_PYTHON
from canary.resolve.uv import Uv

_DESCRIBE = """
import json, sys, sysconfig
base = getattr(sys, "_base_executable", sys.executable)
print(json.dumps([base, sys.version, sys.implementation.name, sysconfig.get_config_var("SOABI")]))
"""


@dataclass(frozen=True)
class Python:
    path: str
    version: str
    # Tells apart two builds of one version.
    build: str
    free_threaded: bool = False

    @cached_property
    def minor(self) -> str:
        return ".".join(self.version.split(".")[:2])

    @cached_property
    def tags(self) -> frozenset[tags.Tag]:
        version = Version(self.version).release[:2]
        name = f"cp{version[0]}{version[1]}"
        abis = [name + ("t" if self.free_threaded else "")]
        return frozenset([*tags.cpython_tags(version, abis), *tags.compatible_tags(version, name)])

    def meets(self, requires_python: str | None) -> bool:
        try:
            return Version(self.version).base_version in SpecifierSet(requires_python or "")
        except InvalidSpecifier:
            return True  # Installers ignore a requirement that they cannot read.

    def selects(self, marker: Marker | None, extra: str = "", **chosen: set[str]) -> bool:
        return marker is None or marker.evaluate(
            {
                "python_version": self.minor,
                "python_full_version": self.version,
                "implementation_version": self.version,
                "extra": extra,
                **chosen,
            }
        )


def describe(path: str) -> Python:
    try:
        answer = subprocess.run(
            [path, "-I", "-c", _DESCRIBE], capture_output=True, check=True, timeout=60
        )
        base, build, implementation, abi = json.loads(answer.stdout.splitlines()[-1])
    except (OSError, ValueError, IndexError, subprocess.SubprocessError):
        raise UsageError(f"python: {path} is not a Python 3 interpreter that runs") from None
    version = build.split()[0].rstrip("+")
    if implementation != "cpython" or Version(version).release < OLDEST_PYTHON:
        raise UsageError(f"python: cells need CPython 3.8 or newer, and {path} is not")
    return Python(str(Path(base).resolve()), version, f"{build} {abi}", "t-" in (abi or ""))


def _search_path() -> dict[str, str]:
    # pyenv's shims hide every version but the selected one.
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    hidden = sorted(map(str, pyenv.glob("versions/3*/bin")), reverse=True)
    shown = [p for p in os.get_exec_path() if not hidden or not Path(p).is_relative_to(pyenv)]
    return {"PATH": os.pathsep.join([*shown, *hidden])}


def installed(uv: Uv) -> dict[Version, str]:
    """The path of each final, ordinary CPython on this machine that can run a cell."""
    listing = uv(
        *("python", "list", "--only-installed", "--output-format", "json", "cpython"),
        variables=_search_path(),
    )
    entries = json.loads(next(line for line in listing.splitlines() if line.startswith("[")))
    paths = {Version(e["version"]): e["path"] for e in entries[::-1] if e["variant"] == "default"}
    return {v: path for v, path in paths.items() if v.release >= OLDEST_PYTHON and not v.pre}


def find(request: str, uv: Uv) -> Python:
    """The interpreter for a version or a specifier."""
    # The lanes that name no version use this one, and so share their cells with the others.
    if request == "{}.{}".format(*sys.version_info) and sys.implementation.name == "cpython":
        return describe(sys.executable)
    try:
        found = uv(
            *("python", "find", "--no-project", "--system", f"cpython{request}"),
            variables=_search_path(),
        )
    except Obstacle as error:
        raise Trouble(
            f"no Python {request} was found. Install it with `uv python install '{request}'`, "
            "or give its path with --python.",
            error.details,
        ) from None
    return describe(found.strip().splitlines()[-1])
