"""Say whether users have what the main branch has."""

import re
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from canary._util.errors import Trouble, UsageError
from canary._util.words import counted
from canary.gating.packages import Archive, Position, identity, open_catalog, position
from canary.model.findings import Light
from canary.project import git
from canary.project.project import Project
from canary.project.tags import Scheme
from canary.project.text import read_pyproject
from release import source
from release.build import Builder
from release.index import Index
from release.interpreters import Interpreters
from release.options import ReleaseSettings

# Changes to these alone give users nothing new.
_NOT_FOR_USERS = ("docs", "doc", "tests", "test", ".*", "*.md", "*.rst", "*.lock", "noxfile.py")


@dataclass(frozen=True, kw_only=True)
class Standing:
    format: int = 1
    status: Light
    name: str
    branch: str
    version: str
    served: str | None
    message: str


def _branch(folder: Path, asked: str | None) -> tuple[str, str]:
    """Find the main branch, and its commit here or on the remote, whichever is further."""
    default = git.ask(folder, "symbolic-ref", "--short", "refs/remotes/origin/HEAD") or ""
    usual = (default.removeprefix("origin/"), "main", "master")
    for name in [asked] if asked else filter(None, usual):
        here = git.commit_of(folder, f"refs/heads/{name}")
        there = git.commit_of(folder, f"refs/remotes/origin/{name}")
        is_behind = there and here and git.ask(folder, "merge-base", here, there) == here
        if commit := there if is_behind else here or there:
            return name, commit
    raise UsageError(f"git has no branch {asked or 'main'} here. Name one with --branch.")


def _identity(project: Project, commit: str) -> tuple[str, Version]:
    """Find the name and version at a commit."""
    with open_catalog(project) as catalog:
        copy = source.export(project.folder, catalog.uv.new_folder() / project.folder.name, commit)

        def build() -> Archive:
            requires = source.declared(read_pyproject(copy.folder), "requires-python")
            return Builder(catalog, copy).sdist(Interpreters(catalog).for_building(requires, ()))

        return identity(copy.folder, build)


def _pushed_tags(folder: Path) -> list[str]:
    remotes = git.demand(folder, "remote").split()
    if not remotes:
        return []
    remote = "origin" if "origin" in remotes else remotes[0]
    try:
        listing = git.demand(folder, "ls-remote", "--tags", "--refs", "--", remote, timeout=30)
    except Trouble:
        raise Trouble(f"{remote} does not say which tags were pushed") from None
    return re.findall(r"\trefs/tags/(.+)", listing)


def _why_unpublished(folder: Path, scheme: Scheme, version: Version, local: str | None) -> str:
    try:
        pushed = scheme.versions(_pushed_tags(folder)).get(version)
    except Trouble as error:
        return str(error)
    if pushed:
        return f"tag {pushed} was pushed, but its release has not reached the index"
    if local:
        return f"tag {local} was never pushed; it exists only here"
    return f"tag {scheme.spell(version)} was never pushed"


def _unreleased(folder: Path, since: str, commit: str) -> int:
    """Count the commits that changed what users get."""
    ignored = (
        f":(exclude,glob){pattern}{end}" for pattern in _NOT_FOR_USERS for end in ("", "/**")
    )
    paths = ("--", ".", *ignored)
    if not git.demand(folder, "diff", "--name-only", since, commit, *paths):
        return 0
    return max(int(git.demand(folder, "rev-list", "--count", f"{since}..{commit}", *paths)), 1)


def status(project: Project, options: ReleaseSettings) -> Standing:
    source.demand_package(project)
    folder = project.folder
    if not git.repository(folder):
        raise UsageError(f"{folder} is not in a git repository, so it has no main branch")
    branch, commit = _branch(folder, options.branch)
    name, version = _identity(project, commit)
    scheme = Scheme(name, options.tag_prefix)
    tags = scheme.local(folder)
    yanked = {r.version: r.yanked for r in Index(project, options).releases(name)}
    usable, place = [v for v in yanked if not yanked[v]], position(version, yanked)
    finals = [v for v in usable if not v.is_prerelease or v == version]
    served = max(finals or usable, default=None)

    def since(released: Version) -> tuple[Light, str]:
        if released not in tags:
            return Light.INCONCLUSIVE, (
                f"there is no tag {scheme.spell(released)} here to compare {branch} with"
            )
        if commits := _unreleased(folder, f"refs/tags/{tags[released]}", commit):
            return Light.RED, f"{branch} has {counted(commits, 'commit')} since {tags[released]}"
        return Light.GREEN, f"users have what {branch} has"

    if place is Position.SERVED and served and served > version:
        light, reason = Light.INCONCLUSIVE, f"which is newer than what {branch} has here"
    elif place is Position.SERVED:
        light, reason = since(version)
    elif place is Position.YANKED:
        light, reason = Light.RED, f"{version} was yanked"
    elif place is Position.BETWEEN and served and version not in tags:
        light, reason = since(served)
    else:
        light, reason = Light.RED, _why_unpublished(folder, scheme, version, tags.get(version))
    return Standing(
        status=light,
        name=name,
        branch=branch,
        version=str(version),
        served=str(served) if served else None,
        message=f"{branch} is {version}, the index serves {served or 'nothing'}, {reason}",
    )
