"""What the commands share: load the project, and report how the work ended."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from canary._util.errors import Obstacle, UsageError
from canary._util.files import deliver
from canary.cli.parser import Flags
from canary.cli.program import complain
from canary.model.findings import Light
from canary.model.report import as_json
from canary.project.project import Project, load
from release import manifest, options
from release.errors import Refused


def reported(flags: Flags, work: Callable[[Project, options.ReleaseSettings], Any]) -> int:
    """Do `work`, write its result or its refusal to `--json`, and return the exit status."""
    file = Path(flags.pop("json")) if "json" in flags else None
    if file and file.name == manifest.FILENAME:
        raise UsageError("--json: that is the manifest's own name. Choose another.")
    if "repository" in flags:  # The parser lets it repeat, as `canary blame` needs.
        flags["repository"] = flags["repository"][-1]
    try:
        project = load(Path(flags.pop("project", ".")), {})
        report = work(project, options.load(project, flags))
        light: Light = report.status
    except (Refused, Obstacle, OSError) as error:
        light = Light.RED if isinstance(error, Refused) else Light.INCONCLUSIVE
        report = {"format": manifest.FORMAT, "status": light, "message": str(error)}
        complain(f"canary-release: {light}: {error}")
    if file:
        deliver(file, as_json(report))
    return light.exit_code
