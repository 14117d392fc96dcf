"""Talk to the runner of GitHub Actions: read its variables, write its commands and files."""

import json
import os
from pathlib import Path

from canary.model.report import Report
from canary.views import github, markdown

# GitHub's limit for one step.
_SUMMARY_BYTES = 2**20


def variable(name: str) -> str:
    """Return the runner's GITHUB_<name>, which is empty elsewhere."""
    return os.environ.get(f"GITHUB_{name}", "")


def is_running() -> bool:
    return bool(variable("ACTIONS"))


def pushed_tag() -> str | None:
    """Return the tag that this run is for."""
    ref = variable("REF")
    return ref.removeprefix("refs/tags/") if ref.startswith("refs/tags/") else None


def workflow() -> str:
    """Return the file name of this run's workflow, out of OWNER/NAME/.github/workflows/FILE@REF."""
    return variable("WORKFLOW_REF").partition("@")[0].rpartition("/")[2]


def run_url() -> str | None:
    parts = list(map(variable, ("SERVER_URL", "REPOSITORY", "RUN_ID")))
    return "{}/{}/actions/runs/{}".format(*parts) if all(parts) else None


def mask(secret: str) -> None:
    """Have the runner hide a secret from now on. It takes this line out of the log too."""
    print(f"::add-mask::{github.escaped(secret)}", flush=True)


def set_outputs(**values: object) -> None:
    """Hand values to later steps, as JSON."""
    if path := variable("OUTPUT"):
        with Path(path).open("a", encoding="utf-8") as file:
            file.writelines(f"{name}={json.dumps(value)}\n" for name, value in values.items())


def annotate(annotation: github.Annotation, folder: str = "") -> None:
    """Show a message on the run's page. GitHub wants paths from the top of the repository."""
    print(annotation.command(folder), flush=True)


def publish(report: Report, project: Path | None = None) -> None:
    """Annotate the run with a report's findings, and add the report to the job's summary."""
    top = Path(variable("WORKSPACE")).resolve()
    folder = project.relative_to(top).as_posix() if project and project.is_relative_to(top) else ""
    for annotation in github.annotations(report):
        annotate(annotation, report.project or folder)
    if path := variable("STEP_SUMMARY"):
        with Path(path).open("ab") as file:
            # One step may run the tool several times, and a summary that is too long is lost.
            room = _SUMMARY_BYTES - file.tell()
            summary = markdown.document(github.summary(report), room - 1).encode() + b"\n"
            if len(summary) <= room:
                file.write(summary)
