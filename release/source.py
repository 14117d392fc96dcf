"""Copy the committed files of a project out of the user's tree."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from canary._util.errors import Trouble, UsageError
from canary.project import git, snapshot
from canary.project.project import Project, is_buildable
from canary.project.text import table_at

# The earliest time that a zip file can hold, and a day more for time zones.
_ZIP_EPOCH = 315619200
_SUBMODULE = "160000"


@dataclass(frozen=True)
class Export:
    folder: Path
    # Relative to `folder`, and listed before any build could add to them.
    files: tuple[str, ...]
    # None outside git.
    commit: str | None
    timestamp: int


def declared(pyproject: dict[str, object], key: str) -> str:
    """Return a value that pyproject.toml states outright. Empty where only a build can tell."""
    tables = (table_at(pyproject, "project"), table_at(pyproject, "tool", "poetry"))
    return str(tables[0].get(key) or tables[1].get(key) or "")


def demand_package(project: Project) -> None:
    if not is_buildable(project.folder):
        raise UsageError(
            f"{project.folder} holds no package to release. Run this beside a pyproject.toml or "
            "setup.py, or name the folder with --project DIR."
        )


def _check_out(top: Path, target: Path, commit: str) -> Iterator[Path]:
    """Put the files of `commit` into `target`, with those of its submodules, and list them."""
    git.clone(top, target, commit)
    for entry in filter(None, git.demand(target, "ls-files", "--stage", "-z").split("\0")):
        mode, blob, _, name = entry.replace("\t", " ", 1).split(" ", 3)
        if mode != _SUBMODULE:
            yield target / name
        elif (top / name / ".git").exists():
            yield from _check_out(top / name, target / name, blob)
        else:
            # It stands for its missing files, so that a package which needs them is refused.
            yield target / name


def export(folder: Path, target: Path, revision: str = "HEAD") -> Export:
    """Copy the project as `revision` has it, with the history that a build may ask for."""
    top = git.repository(folder)
    if top is None:
        if refusal := git.refusal(folder):
            raise Trouble(refusal)
        return Export(target, snapshot.take(folder, target).files, None, _ZIP_EPOCH)
    commit = git.commit_of(top, revision)
    if commit is None:
        raise UsageError(f"{top} has no commit yet. A release is built from committed files.")
    copy = target / folder.relative_to(top)
    paths = [path for path in _check_out(top, target, commit) if path.is_relative_to(copy)]
    if not is_buildable(copy):
        raise UsageError(f"{revision} lacks the project's pyproject.toml. Commit it first.")
    stamp = int(git.demand(target, "show", "-s", "--format=%ct", commit).split()[-1])
    files = tuple(path.relative_to(copy).as_posix() for path in paths)
    return Export(copy, files, commit, max(stamp, _ZIP_EPOCH))
