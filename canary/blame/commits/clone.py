"""A copy of an upstream's repository, kept in the cache. Nothing in it is trusted."""

import contextlib
import datetime as dt
import hashlib
import os
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import filelock

from canary._util import cache, scratch
from canary._util.errors import Trouble
from canary._util.words import without_credentials
from canary.model.commit import Commit
from canary.project import git

_SETTINGS = (
    *(f"core.hooksPath={os.devnull}", "core.fsmonitor=false"),
    *("gc.auto=0", "maintenance.auto=false", "credential.interactive=false"),
    # A server that stalls must not take the whole budget.
    *("http.lowSpeedLimit=1", "http.lowSpeedTime=60"),
)
# For an address that a package chose: the user's logins stay here, and no redirect drops TLS.
_AS_A_STRANGER = ("credential.helper=", "http.extraHeader=", "protocol.http.allow=never")
_ONLY_HTTPS = ("protocol.allow=never", "protocol.https.allow=always")
_VARIABLES = {
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
    "GIT_LFS_SKIP_SMUDGE": "1",
}
_REFS = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
_MOST_ARGUMENTS = 500


@dataclass(frozen=True)
class Remote:
    address: str
    # Whether the user chose it, and not a package's metadata.
    is_named: bool

    def __str__(self) -> str:
        return without_credentials(self.address)


def _git(folder: Path, *arguments: str, settings: Sequence[str] = (), **variables: str) -> str:
    given = {**_VARIABLES, **variables}
    return git.demand(folder, *arguments, settings=(*_SETTINGS, *settings), variables=given)


class Clone:
    def __init__(self, folder: Path, remote: Remote) -> None:
        self.remote = remote
        self._folder, self._bare = folder, folder / "git"

    def _ask(self, *arguments: str, settings: Sequence[str] = ()) -> str:
        # Left to look for it, git would take a repository around the cache for a damaged clone.
        return _git(self._folder, *arguments, settings=settings, GIT_DIR=str(self._bare))

    def _fetch(self, remote: Remote, *refs: str) -> None:
        options = ("--quiet", "--prune", "--update-shallow", "--no-recurse-submodules")
        settings = () if remote.is_named else _AS_A_STRANGER
        try:
            self._ask("fetch", *options, "--", remote.address, *refs, settings=settings)
        except Trouble as error:
            said = without_credentials(str(error)).partition("\n")[0]
            raise Trouble(f"cannot read {remote} ({said})") from None
        finally:
            self._folder.touch()  # So that the cache measures it again.

    def update(self) -> None:
        """Fetch what is new. If that fails, start over, as the copy may be damaged."""
        if self._bare.exists():
            with contextlib.suppress(Trouble):
                self._fetch(self.remote, *_REFS)
                return
        scratch.remove(self._bare)
        self._ask("init", "--quiet", "--bare", "--template=")
        self._fetch(self.remote, *_REFS)

    def obtain(self, sha: str, remote: Remote) -> None:
        """Get a commit that may be on no branch here, as that of a fork or a pull request."""
        try:
            self._ask("cat-file", "-e", f"{sha}^{{commit}}")
        except Trouble:
            self._fetch(remote, sha)

    def tags(self) -> list[str]:
        return self._ask("for-each-ref", "--format=%(refname:strip=2)", "refs/tags").split()

    def commit_of(self, tag: str) -> str:
        return self._ask("rev-parse", "--verify", f"refs/tags/{tag}^{{commit}}")

    def forks(self, good: str, bad: str) -> list[str]:
        """Find the newest commits that both have."""
        try:
            return self._ask("merge-base", "--all", good, bad).split()
        except Trouble:
            return []

    def between(self, good: str, bad: str) -> dict[str, list[str]]:
        """Give each commit that only `bad` has its parents, which follow it."""
        rows = self._ask("rev-list", "--topo-order", "--parents", bad, f"^{good}").splitlines()
        return {commit: parents for commit, *parents in map(str.split, rows)}

    def describe(self, shas: Sequence[str]) -> Iterator[Commit]:
        options = ("--no-walk=unsorted", "--encoding=UTF-8", "--format=%H %ct %s")
        for start in range(0, len(shas), _MOST_ARGUMENTS):
            shown = self._ask("rev-list", *options, *shas[start : start + _MOST_ARGUMENTS])
            # Each line follows a heading.
            for line in os.fsencode(shown).decode(errors="replace").split("\n")[1::2]:
                sha, stamp, subject = line.split(" ", 2)
                date = dt.datetime.fromtimestamp(int(stamp), dt.UTC).date()
                yield Commit(sha=sha, subject=subject, date=date)

    def check_out(self, sha: str, tree: Path) -> None:
        """Write a commit's files, with the history from which a build may read its version."""
        options = ("--quiet", "--shared", "--no-checkout", "--template=", "--origin=origin")
        _git(tree.parent, "clone", *options, "--", str(self._bare), str(tree))
        _git(tree, "checkout", "--quiet", "--detach", sha)
        if (tree / ".gitmodules").is_file():
            # Their addresses may be relative. Many hold only test data, so the build decides.
            settings = (*_AS_A_STRANGER, *_ONLY_HTTPS)
            _git(tree, "remote", "set-url", "--", "origin", str(self.remote).replace("***@", ""))
            with contextlib.suppress(Trouble):
                _git(tree, "submodule", "update", "--init", "--recursive", settings=settings)


@contextlib.contextmanager
def cloned(remote: Remote, spare: Path) -> Iterator[Clone]:
    """Bring the cached copy up to date. If another run is using it, make one in `spare`."""
    if not shutil.which("git"):
        raise Trouble("git is not installed")
    name = hashlib.sha256(os.fsencode(str(remote))).hexdigest()[:16]
    folder = cache.location() / "repositories" / name
    folder.mkdir(parents=True, exist_ok=True)
    with contextlib.ExitStack() as held:
        try:
            held.enter_context(scratch.using(folder).acquire(timeout=0))
        except filelock.Timeout:
            folder = spare
        clone = Clone(folder, remote)
        clone.update()
        yield clone
