"""`canary notify`: keep one GitHub issue per cause."""

from pathlib import Path

from canary._util.errors import UsageError
from canary.cli.parser import Flags
from canary.github import schedule
from canary.github.issues.notify import notify


def main(flags: Flags) -> int:
    if "check-schedule" in flags:
        return schedule.check(flags["check-schedule"])
    if len(flags.get("operands", ())) != 1:
        raise UsageError("notify takes one report. `canary report` merges several.")
    return notify(Path(flags["operands"][0]), dry_run=flags.get("dry-run", False))
