"""`twine check --strict`."""

import re
import sys

from canary.variables import SYSTEM, inherited
from release.candidate import Candidate
from release.findings import Findings, Problem, Summary, Unknown

_README = "Set `readme` in [project] to a file that renders, such as README.md."
_FIELD = "Correct that field in the project's metadata."


def examine(candidate: Candidate) -> Findings:
    files = [str(file.path) for file in candidate.built.files]
    printed = bytearray()
    status = candidate.engine.processes.run(
        [sys.executable, "-m", "twine", "--no-color", "check", "--strict", *files],
        variables={
            **inherited((*SYSTEM, "HOME", "APPDATA", "USERPROFILE", "PYTHON*")),
            **{"COLUMNS": "10000", "PYTHONIOENCODING": "utf-8"},
        },
        folder=candidate.engine.uv.new_folder(),
        timeout=600,
        read=lambda stream: printed.extend(stream.read()),
    )
    output = printed.decode(errors="replace")
    if status == 0:
        yield Summary("twine check --strict passes")
    elif complaints := re.findall(r"\b(?:ERROR|WARNING) +(.*(?:\n +.*)*)", output):
        for complaint in complaints:
            fix = _README if "long_description" in complaint else _FIELD
            yield Problem(f"twine: {' '.join(complaint.split())}", fix)
    else:
        yield Unknown(f"twine gave no verdict. Log: {candidate.log(output)}")
