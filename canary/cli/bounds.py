"""`canary bounds`: find the range of each upstream that works."""

from functools import partial

from canary.bounds.ranges import bounds
from canary.cli.parser import Flags
from canary.cli.running import finish, load_project, show
from canary.evaluate.progress import Progress


def main(flags: Flags) -> int:
    write = flags.pop("write", False)
    project = load_project({**flags, "lanes": ["fresh"]})
    with Progress() as progress:
        report = bounds(project, progress, partial(show, progress), write=write)
    return finish(project, report)
