"""`canary blame`: find the releases that broke the tests."""

from canary.blame import ends
from canary.cli.parser import Flags
from canary.cli.running import load_project, run_cells


def main(flags: Flags) -> int:
    good, bad = flags.pop("good", None), flags.pop("bad", None)
    project = load_project({**flags, "lanes": ["fresh"], "no-blame": False})
    return run_cells(project, ends.select(project, good, bad))
