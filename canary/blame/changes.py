"""What changed between the two releases of a cause: lines of the changelog, and a link."""

from collections.abc import Sequence
from dataclasses import replace

from packaging.version import Version

from canary._util import threads, verbose
from canary.blame import compare, quoting
from canary.blame.papers import papers_of
from canary.model.report import Cause
from canary.resolve.releases import Releases

# Seconds for all downloads, which run side by side and outside the budget of the search.
PATIENCE = 20


def _with_changes(releases: Releases, cause: Cause) -> Cause:
    old, new = sorted((cause.last_good, cause.first_bad), key=Version)
    # Neither an interpreter nor a branch is on an index.
    if cause.package == "python" or not (release := releases.find(cause.package, new)):
        return cause
    papers = papers_of(releases, release, Version(old))
    changes = papers.changes(Version(old), release.version)
    return replace(
        cause,
        changelog=quoting.bearing_on(cause.error, changes, is_too_old=new == cause.last_good),
        compare=None if Version(old).local else compare.link(cause.package, old, new, papers),
    )


def with_changes(releases: Releases, causes: Sequence[Cause]) -> tuple[Cause, ...]:
    """Whatever goes wrong here, the causes stand."""

    def attempt(cause: Cause) -> Cause:
        try:
            return threads.awaiting(lambda: _with_changes(releases, cause), PATIENCE)
        except Exception as error:
            verbose.say(f"the changelog of {cause.package} was not read: {error}")
            return cause

    return tuple(threads.each(attempt, causes))
