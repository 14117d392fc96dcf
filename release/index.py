"""Compare what an index serves of a project, by hash, with the files of a release."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from urllib.parse import quote, urlsplit

from packaging.version import Version

from canary.gating.index import Release, Releases, indexes
from canary.project.project import Project
from release.options import ReleaseSettings
from release.publish.repository import Repository, choose, is_named


@dataclass(frozen=True)
class Holdings:
    """The files of a release, sorted by how the index holds them."""

    same: tuple[str, ...]
    missing: tuple[str, ...]
    # The index's files that make this version another release than ours.
    other: tuple[str, ...]


class Index:
    def __init__(
        self, project: Project, options: ReleaseSettings, repository: Repository | None = None
    ) -> None:
        """Choose the index that the release goes to, or uv's where nothing names one."""
        if not repository and is_named(options):
            repository = choose(options)
        self._indexes = replace(indexes.discover(project.folder), find_links=())
        self.url = options.index_url or (repository.simple_url if repository else None)
        if self.url:
            entries = self._indexes.entries
            known = [e for e in entries if e["url"].rstrip("/") == self.url.rstrip("/")]
            # uv finds an index's login by its name.
            name = known[0].get("name", "") if known else ""
            entry = {"name": name, "url": _with_login(self.url, repository), "default": True}
            connection = {**self._indexes.connection, "no-index": False}
            self._indexes = indexes.Indexes((entry,), (), connection)

    def reader(self) -> Releases:
        """Make a reader that asks the index anew."""
        return Releases(self._indexes)

    def releases(self, name: str) -> tuple[Release, ...]:
        return self.reader().of(name)

    def holdings(self, name: str, version: Version, hashes: Mapping[str, str]) -> Holdings:
        """Ask anew. `hashes` has the SHA-256 of each file of the release, by its name."""
        releases = self.reader()
        release = releases.find(name, str(version))
        held = {file.filename: file for file in (release.files if release else ())}
        same = [n for n in hashes if n in held and releases.sha256(held[n]) == hashes[n]]
        # Next to one of our own files, a further wheel is an addition to the same release.
        other = [n for n in held if n not in same and (n in hashes or not same)]
        return Holdings(tuple(same), tuple(n for n in hashes if n not in held), tuple(other))


def _with_login(url: str, repository: Repository | None) -> str:
    """Add the upload's login, which a private index wants for reading too.

    No other host gets it.
    """
    address = urlsplit(url)
    if not repository or repository.is_pypi or address[:2] != urlsplit(repository.url)[:2]:
        return url
    if not repository.login:
        return url
    login = ":".join(quote(part, safe="") for part in repository.login)
    return address._replace(netloc=f"{login}@{address.netloc}").geturl()
