"""Describe and read the report of a check. Left beside the files, it is what `publish` goes by."""

from dataclasses import dataclass
from pathlib import Path

import msgspec

from canary import __version__
from canary._util.errors import UsageError
from canary.model.findings import Light
from release.errors import Refused

FORMAT = 1
FILENAME = "release-manifest.json"


@dataclass(frozen=True, kw_only=True)
class GateResult:
    name: str
    ok: bool
    status: Light
    summary: str = ""
    # For a green gate of which "passed" would say too much: "skipped" or "reported".
    qualifier: str | None = None
    # Each with its fix. They stay here when the gate is waived.
    problems: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    # The reason that was given for letting the release through regardless.
    waiver: str | None = None


@dataclass(frozen=True)
class Listed:
    name: str
    sha256: str
    size: int


@dataclass(frozen=True, kw_only=True)
class Manifest:
    format: int = FORMAT
    status: Light
    tool: str = __version__
    name: str
    version: str
    # None for a rehearsal.
    tag: str | None
    commit: str | None
    files: tuple[Listed, ...]
    gates: tuple[GateResult, ...]

    @property
    def hashes(self) -> dict[str, str]:
        return {file.name: file.sha256 for file in self.files}


@dataclass(frozen=True)
class _Header:
    format: int


def read(folder: Path) -> Manifest:
    path = folder / FILENAME
    if not path.is_file():
        raise UsageError(
            f"{path} does not exist. Only a `canary-release check` that passes leaves one; "
            "--out names its folder."
        )
    try:
        content = path.read_bytes()
        if (found := msgspec.json.decode(content, type=_Header).format) != FORMAT:
            raise UsageError(
                f"{path} has format {found}, and this tool reads format {FORMAT}. "
                "Check and publish with the same version of compat-canary."
            )
        return msgspec.json.decode(content, type=Manifest)
    except msgspec.DecodeError as error:
        raise Refused(f"{path} is damaged: {error}. Run `canary-release check` again.") from None
