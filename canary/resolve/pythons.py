"""Find interpreters."""

import json
import os
import sys
from pathlib import Path

from packaging.version import Version

from canary._util import processes
from canary._util.errors import Obstacle, Trouble, UsageError
from canary.config.values import OLDEST_PYTHON
from canary.model.python import Python
from canary.resolve import uv_output
from canary.resolve.uv import Uv

_DESCRIBE = """
import json, sys, sysconfig
base = getattr(sys, "_base_executable", sys.executable)
print(json.dumps([base, sys.version, sys.implementation.name, sysconfig.get_config_var("SOABI")]))
"""


def describe(path: str) -> Python:
    try:
        answer = processes.capture([path, "-I", "-c", _DESCRIBE], os.environ, Path(), 60)
        base, build, implementation, abi = json.loads(answer.output.splitlines()[-1])
    except (OSError, ValueError, IndexError):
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
    """List the path of each final, ordinary CPython on this machine that can run a cell."""
    listing = uv(
        *("python", "list", "--only-installed", "--output-format", "json", "cpython"),
        variables=_search_path(),
    )
    paths = uv_output.interpreters(listing)
    return {v: path for v, path in paths.items() if v.release >= OLDEST_PYTHON and not v.pre}


def find(request: str, uv: Uv) -> Python:
    """Find the interpreter for a version, a specifier or a path."""
    if "/" in request or os.sep in request:
        return describe(request)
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
    return describe(uv_output.last_line(found))
