"""`canary-release publish`: upload the files that a check left."""

from canary.cli.parser import Flags
from canary.project.project import Project
from release import view
from release.cli.reporting import reported
from release.options import ReleaseSettings
from release.publish.publish import publish


def main(flags: Flags) -> int:
    dry_run = flags.pop("dry-run", False)

    def work(project: Project, settings: ReleaseSettings) -> object:
        receipt = publish(project, settings, view.say, dry_run=dry_run)
        done = f"the index serves {receipt.name} {receipt.version}, with the checked hashes"
        view.conclude(receipt.status, "dry run: nothing was minted or sent" if dry_run else done)
        return receipt

    return reported(flags, work)
