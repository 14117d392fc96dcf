"""Build a wheel or an sdist of a project with uv."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from canary._util.errors import Uninstallable
from canary.resolve.uv import Uv


def build(
    uv: Uv,
    kind: Literal["wheel", "sdist"],
    source: Path,
    python: str,
    *options: str,
    called: str,
    variables: Mapping[str, str] | None = None,
) -> Path:
    """Build from a folder or an sdist, and return the file. Errors name it as `called`."""
    out = uv.new_folder()
    command = ("build", f"--{kind}", "--no-sources", "--python", python, "--out-dir", out)
    try:
        uv(*command, *options, source, variables=variables)
    except Uninstallable as error:
        message = f"{called} does not build: {error.cause or error}"
        # Not a BuildFailed or a Conflict, from which callers would try other releases.
        raise Uninstallable(
            message, error.details, in_build_requirements=error.in_build_requirements
        ) from None
    match list(out.glob("*.tar.gz" if kind == "sdist" else "*.whl")):
        case [built]:
            return built
    raise Uninstallable(f"the backend did not leave one {kind} of the standard form")
