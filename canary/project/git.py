"""Ask git about a repository, without writing to it."""

import datetime as dt
import hashlib
import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from canary._util import processes
from canary._util.errors import Trouble

_TIMEOUT = 600


def _git(
    folder: Path,
    *arguments: str,
    timeout: float = _TIMEOUT,
    settings: Sequence[str] = (),
    variables: Mapping[str, str] | None = None,
) -> processes.Captured:
    # Inside a git hook these point at the user's repository, whatever the folder.
    located = {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"}
    given = {name: value for name, value in os.environ.items() if name not in located}
    given |= {"GIT_TERMINAL_PROMPT": "0", **(variables or {})}
    options = (word for setting in settings for word in ("-c", setting))
    command = ["git", "--no-optional-locks", *options, "-C", str(folder), *arguments]
    result = processes.capture(command, given, Path(), timeout)
    if result.status is None:
        raise Trouble(f"git {arguments[0]} did not finish within {timeout:g} s")
    return result


def ask(folder: Path, *arguments: str) -> str | None:
    """Return git's answer, or None if it has none: no git, no repository, no such commit."""
    if not shutil.which("git"):
        return None
    result = _git(folder, *arguments)
    return os.fsdecode(result.output).rstrip("\n") if result.status == 0 else None


def demand(
    folder: Path,
    *arguments: str,
    timeout: float = _TIMEOUT,
    settings: Sequence[str] = (),
    variables: Mapping[str, str] | None = None,
) -> str:
    """Return git's answer, or raise Trouble. `settings` are KEY=VALUE, and beat the user's."""
    result = _git(folder, *arguments, timeout=timeout, settings=settings, variables=variables)
    if result.status:
        raise Trouble(f"git {arguments[0]} failed: {os.fsdecode(result.errors).strip()}")
    return os.fsdecode(result.output).rstrip("\n")


def repository(folder: Path) -> Path | None:
    """Find the top of the work tree that `folder` belongs to. Lying inside one is not enough."""
    top = ask(folder, "rev-parse", "--show-toplevel")
    if top is None or (Path(top) != folder and not ask(folder, "ls-files", "--directory")):
        return None
    return Path(top)


def refusal(folder: Path) -> str | None:
    """Say why git will not read the repository that is there, as when another user owns it."""
    if not shutil.which("git"):
        return None
    said = os.fsdecode(_git(folder, "rev-parse", "--git-dir").errors).partition("\n")[0]
    return f"git {said.removeprefix('fatal: ')}" if "ownership" in said else None


def stand_in_version() -> dict[str, str]:
    """Give the variables with which a build that asks git for its version does without it."""
    names = (
        *("SETUPTOOLS_SCM_PRETEND_VERSION", "PDM_BUILD_SCM_VERSION", "PBR_VERSION"),
        *("POETRY_DYNAMIC_VERSIONING_BYPASS", "UV_DYNAMIC_VERSIONING_BYPASS"),
    )
    # High, so that it meets the floor of a test plugin that depends on the subject.
    return {name: os.environ.get(name, "9999+no.git") for name in names}


def commit_of(folder: Path, revision: str) -> str | None:
    return ask(folder, "rev-parse", "--verify", "--quiet", f"{revision}^{{commit}}")


def commit_time(folder: Path) -> dt.datetime | None:
    stamp = repository(folder) and ask(folder, "show", "-s", "--format=%ct", "HEAD")
    return dt.datetime.fromtimestamp(int(stamp.split()[-1]), dt.UTC) if stamp else None


def state(folder: Path) -> str | None:
    """Name the commit and the changes to its files."""
    head = repository(folder) and commit_of(folder, "HEAD")
    if not head:
        return None
    changes = _git(folder, "diff", "--no-ext-diff", "--no-color", "--full-index", "HEAD").output
    return head + (f"+{hashlib.sha256(changes).hexdigest()[:8]}" if changes else "")


def clone(top: Path, target: Path, revision: str | None = None) -> None:
    """Give `target` the history of `top`, and the files of `revision` if one is named."""
    demand(top, "clone", "--quiet", "--shared", "--no-checkout", ".", str(target))
    if revision:
        demand(target, "checkout", "--quiet", "--detach", revision)
    elif head := commit_of(top, "HEAD"):
        demand(target, "reset", "--quiet", head)
