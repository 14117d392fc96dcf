"""The result of `canary api check --examples`, as findings of a run's report."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec

from canary.model.findings import Code, Finding

_LANE = "examples"


# Only what is needed of canary.api's own types, as the job that merges cannot import that.
@dataclass(frozen=True)
class _Misfit:
    file: str
    line: int
    message: str


@dataclass(frozen=True)
class _Checked:
    findings: tuple[_Misfit, ...]
    problems: tuple[str, ...]


def findings(path: Path) -> Iterator[Finding]:
    try:
        checked = msgspec.json.decode(path.read_bytes(), type=_Checked)
    except (OSError, msgspec.DecodeError) as error:
        checked = _Checked((), (f"`canary api check` left no result: {error}",))
    for misfit in checked.findings:
        where = f"{misfit.file}:{misfit.line}"
        yield Finding(Code.BROKEN_EXAMPLE, f"{where}: {misfit.message}", lane=_LANE, where=where)
    for problem in checked.problems:
        yield Finding(Code.LANE_CANNOT_RUN, problem, lane=_LANE)
    if not (checked.findings or checked.problems):
        yield Finding(Code.EXAMPLES_FIT, "no example is broken", lane=_LANE)
