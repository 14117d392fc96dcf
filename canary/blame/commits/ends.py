"""Find the repository of a cause, and the commits of its two ends."""

import contextlib
import re
from collections.abc import Sequence
from typing import NamedTuple

from canary._util.errors import NotApplicable, Obstacle
from canary._util.words import listed
from canary.blame.commits.clone import Clone, Remote
from canary.blame.found import Proof
from canary.blame.repository import Repository, repositories, repository_at, tags_of
from canary.config.settings import Settings
from canary.model.pins import Package
from canary.model.subject import Subject
from canary.search.boundary import Probe

_FROM_GIT = re.compile(
    r"git\+(?P<address>.+)@(?P<sha>[0-9a-f]{40,})(#subdirectory=(?P<folder>.+))?"
)
_MOST_LINKS = 3


class Branch(NamedTuple):
    """Where a package that was installed from git came from."""

    remote: Remote
    sha: str
    folder: str


class End(NamedTuple):
    """One side of a cause."""

    probe: Probe
    package: Package
    branch: Branch | None
    # The release, if it is from an index and its metadata can be read.
    release: Subject | None


class Point(NamedTuple):
    """An end's commit, and what to call it."""

    sha: str
    name: str


class Whereabouts(NamedTuple):
    """A repository that may hold both ends."""

    remote: Remote
    # Where its commits have pages, and where the package may lie in it.
    home: Repository | None
    folder: str


def end_of(proof: Proof, probe: Probe) -> End:
    lab = proof.lab
    package = lab.trial(probe).cell.resolution.package(proof.boundary.package)
    if package is None:
        raise NotApplicable("it is not among the installed packages")
    if not package.url:
        release = None
        with contextlib.suppress(Obstacle):
            release = lab.trials.catalog.subjects.get(package.pin, lab.setup.python, Settings())
        return End(probe, package, None, release)
    if not (found := _FROM_GIT.fullmatch(package.url)):
        raise NotApplicable(f"{package.label} comes neither from an index nor from git")
    # The login is masked by now.
    remote = Remote(found["address"].replace("//***@", "//"), is_named=True)
    return End(probe, package, Branch(remote, found["sha"], found["folder"] or ""), None)


def whereabouts(named: str | None, ends: Sequence[End]) -> list[Whereabouts]:
    """List where to look, the likeliest first. What the user has `named` is the only place."""
    linked = repositories(link for end in ends if end.release for link in end.release.urls)
    found = [
        *(
            Whereabouts(
                end.branch.remote, repository_at(end.branch.remote.address), end.branch.folder
            )
            for end in ends
            if end.branch
        ),
        *(Whereabouts(Remote(r.url, is_named=False), r, r.folder) for r in linked[:_MOST_LINKS]),
    ]
    if not named:
        return found
    remote = Remote(named, is_named=True)
    if page := repository_at(named):
        return [
            Whereabouts(
                Remote(page.url, is_named=True) if page.folder else remote, page, page.folder
            )
        ]
    # A local copy has no pages, so links go to where the package says that it lives.
    return [found[0]._replace(remote=remote) if found else Whereabouts(remote, None, "")]


def point_of(end: End, clone: Clone) -> Point:
    if end.branch:
        clone.obtain(end.branch.sha, end.branch.remote)
        return Point(end.branch.sha, f"commit {end.branch.sha[:10]}")
    version = end.package.version
    tags = tags_of(end.package.name, version, clone.tags())
    commits = set(map(clone.commit_of, tags))
    if not commits:
        raise NotApplicable(f"{clone.remote} has no tag for {version}")
    if len(commits) > 1:
        raise NotApplicable(f"the tags {listed(tags)} name different commits as {version}")
    return Point(commits.pop(), f"tag {tags[0]}")
