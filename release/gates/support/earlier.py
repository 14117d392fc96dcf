"""Fetch the releases that users have, which the gates take as their control."""

import contextlib
from collections.abc import Iterator
from functools import cached_property

from canary._util.errors import Trouble, Uninstallable
from canary.gating.index import File, Release
from canary.gating.packages import Archive
from canary.gating.published import below, fetch
from canary.model.python import Python
from canary.project import git
from release.errors import Refused
from release.gates.support.candidate import Candidate

# How many releases to try, as one that was broken on arrival may not even build.
_MOST_TRIED = 3


class Earlier:
    def __init__(self, candidate: Candidate, release: Release) -> None:
        self._candidate = candidate
        self._release = release
        self.version = release.version

    def __str__(self) -> str:
        return str(self.version)

    def _fetched(self, file: File) -> Archive:
        candidate = self._candidate
        folder = candidate.catalog.uv.new_folder
        return candidate.once(file.url, lambda: fetch(candidate.releases, file, folder()))

    @property
    def sdist(self) -> Archive | None:
        sdists = (file for file in self._release.files if file.filename.endswith(".tar.gz"))
        return next(map(self._fetched, sdists), None)

    @property
    def wheel(self) -> Archive:
        """Return the wheel that is most like the one built here."""
        candidate = self._candidate
        platforms = {tag.platform for tag in candidate.built.own.tags}
        native = candidate.catalog.python(candidate.python).tags

        def likeness(file: File) -> tuple[bool, bool, str]:
            is_alike = any(tag.platform in platforms for tag in file.tags)
            return is_alike, bool(file.tags & native), file.filename

        if wheels := [file for file in self._release.files if file.tags]:
            return self._fetched(max(wheels, key=likeness))
        if not (sdist := self.sdist):
            raise Refused("it has no wheel and no .tar.gz")
        return candidate.once(sdist, lambda: candidate.builder.wheel(sdist, candidate.python))

    def wheel_for(self, python: Python) -> Archive | None:
        fitting = [file for file in self._release.files if file.tags & python.tags]
        wheel = self._fetched(fitting[0]) if fitting else self.wheel
        is_usable = wheel.tags & python.tags and python.meets(wheel.metadata.get("requires_python"))
        return wheel if is_usable else None

    @cached_property
    def sources(self) -> frozenset[str]:
        """List the project's files of that time, from its sdist and from git."""
        candidate, uploaded = self._candidate, self._release.uploaded
        files = set(self.sdist.members if self.sdist else ())
        if candidate.source.commit:
            folder = candidate.folder
            tag = candidate.scheme.local(folder).get(self.version)
            dated = uploaded and git.ask(folder, "rev-list", "-1", f"--before={uploaded}", "HEAD")
            if revision := f"refs/tags/{tag}" if tag else dated:
                listing = git.demand(folder, "ls-tree", "-r", "-z", "--name-only", revision)
                files.update(filter(None, listing.split("\0")))
        return frozenset(files)


def usable(candidate: Candidate) -> Iterator[Earlier]:
    """Yield the last release and those before it, as far as they have or build a wheel."""
    sdist = candidate.built.sdist
    releases = candidate.releases.of(sdist.name, candidate.options.as_of)
    for release in below(releases, sdist.parsed_version)[:_MOST_TRIED]:
        with contextlib.suppress(Uninstallable, Refused):
            if (found := Earlier(candidate, release)).wheel:
                yield found


def last(candidate: Candidate) -> Earlier | None:
    """Return the release that users come from. None for a first release."""

    def find() -> Earlier | None:
        sdist = candidate.built.sdist
        found = next(usable(candidate), None)
        releases = candidate.releases.of(sdist.name, candidate.options.as_of)
        if not found and (unusable := below(releases, sdist.parsed_version)):
            raise Trouble(f"{unusable[0].version} has no wheel to compare with, and does not build")
        return found

    return candidate.once("last", find)


def before(candidate: Candidate, release: Earlier) -> Earlier | None:
    return next((r for r in usable(candidate) if r.version < release.version), None)
