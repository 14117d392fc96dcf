"""`canary-release check`: build the release and run every gate."""

from canary.cli.parser import Flags
from canary.project.project import Project
from release import view
from release.check import check, waivers
from release.cli.reporting import reported
from release.options import ReleaseSettings


def main(flags: Flags) -> int:
    tag = flags.pop("tag", "").removeprefix("refs/tags/") or None
    waived, reason = flags.pop("waive", []), flags.pop("reason", None)

    def work(project: Project, settings: ReleaseSettings) -> object:
        manifest = check(project, settings, tag, waivers(waived, reason), view.gate)
        view.verdict(manifest, settings.out)
        return manifest

    return reported(flags, work)
