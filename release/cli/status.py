"""`canary-release status`: say whether users have what main has."""

from canary.cli.parser import Flags
from canary.project.project import Project
from release import view
from release.cli.reporting import reported
from release.options import ReleaseSettings
from release.status import status


def main(flags: Flags) -> int:
    def work(project: Project, settings: ReleaseSettings) -> object:
        standing = status(project, settings)
        view.conclude(standing.status, standing.message)
        return standing

    return reported(flags, work)
