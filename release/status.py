"""Say whether users have what the main branch has."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from packaging.version import Version

from canary._util.errors import Trouble, UsageError
from canary._util.words import listed
from canary.gating.index import File, Release, Releases
from canary.gating.packages import Archive, Catalog, Position, identity, open_catalog, position
from canary.gating.published import fetch
from canary.model.findings import Light
from canary.project import git
from canary.project.project import Project
from canary.project.tags import Scheme
from canary.project.text import read_pyproject
from release import shipping, source
from release.build import Builder
from release.gates.support.roles import COMPILED
from release.index import Index
from release.interpreters import Interpreters
from release.options import ReleaseSettings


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


class _Main:
    """The main branch, built no further than a question needs."""

    def __init__(self, project: Project, catalog: Catalog, commit: str) -> None:
        self._catalog = catalog
        self.copy = source.export(
            project.folder, catalog.uv.new_folder() / project.folder.name, commit
        )
        self._builder = Builder(catalog, self.copy)

    @cached_property
    def _python(self) -> str:
        requires = source.declared(read_pyproject(self.copy.folder), "requires-python")
        return Interpreters(self._catalog).for_building(requires, ())

    @cached_property
    def sdist(self) -> Archive:
        return self._builder.sdist(self._python)

    def differences(self, releases: Releases, release: Release) -> list[str]:
        """Name what would ship otherwise than the index has it."""

        def fetched(file: File) -> Archive:
            return fetch(releases, file, self._catalog.uv.new_folder())

        ours = self._builder.wheel(self.sdist, self._python)
        native = self._catalog.python(self._python).tags
        wheels = sorted(
            (file for file in release.files if file.tags),
            key=lambda file: (file.tags != ours.tags, file.tags.isdisjoint(native)),
        )
        sdists = [file for file in release.files if file.filename.endswith(".tar.gz")]
        if not wheels and not sdists:
            raise Trouble(f"{release.version} has no wheel and no .tar.gz to compare with")
        theirs = (
            fetched(wheels[0]) if wheels else self._builder.wheel(fetched(sdists[0]), self._python)
        )
        found = shipping.in_wheels(ours, theirs, self.copy.files)
        if any(file.endswith(COMPILED) for file in ours.files):
            if sdists:
                found += shipping.in_compiled_sources(
                    self.sdist, fetched(sdists[0]), self.copy.files
                )
            elif not found:
                raise Trouble(f"{release.version} has no sdist to compare compiled code with")
        return found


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


def status(project: Project, options: ReleaseSettings) -> Standing:
    source.demand_package(project)
    if not git.repository(project.folder):
        raise UsageError(f"{project.folder} is not in a git repository, so it has no main branch")
    branch, commit = _branch(project.folder, options.branch)
    with open_catalog(project) as catalog:
        return _standing(project, options, branch, _Main(project, catalog, commit))


def _standing(project: Project, options: ReleaseSettings, branch: str, main: _Main) -> Standing:
    folder = project.folder
    name, version = identity(main.copy.folder, lambda: main.sdist)
    scheme = Scheme(name, options.tag_prefix)
    tags, index = scheme.local(folder), Index(project, options).reader()
    releases = {release.version: release for release in index.of(name)}
    yanked = {v: release.yanked for v, release in releases.items()}
    usable, place = [v for v in yanked if not yanked[v]], position(version, yanked)
    finals = [v for v in usable if not v.is_prerelease or v == version]
    served = max(finals or usable, default=None)

    def since(released: Version) -> tuple[Light, str]:
        if found := main.differences(index, releases[released]):
            return Light.RED, f"{branch} differs from it in {listed(found)}"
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
