"""The folder that holds the tests and the settings."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement

from canary._util.errors import UsageError
from canary.config.lanes import LANES
from canary.config.settings import Configuration, Settings
from canary.config.tables import anchored
from canary.project import workspace
from canary.project.requirements import exact_version, local_folder, read_requirements
from canary.project.text import find, read_ini, read_pyproject, table_at

_USUAL_LOCKS = ("uv.lock", "pylock.toml", "poetry.lock", "pdm.lock", "requirements.lock")
# Each is a lock only if it pins everything that it names.
POSSIBLE_LOCKS = ("requirements-lock.txt", "requirements.txt", "constraints.txt")


@dataclass(frozen=True, eq=False)
class Project:
    folder: Path
    pyproject: dict[str, Any]
    configuration: Configuration
    smoke: str | None
    # The settings that came from the command line, by key.
    flags: Mapping[str, Any]

    @property
    def place(self) -> str | None:
        """Name the folder from the top of its repository."""
        top = next((f for f in (self.folder, *self.folder.parents) if (f / ".git").exists()), None)
        return self.folder.relative_to(top).as_posix() if top else None

    def subject(self, settings: Settings) -> Path | str:
        """Return the folder to build, or the published requirement to install."""
        text = settings.subject or "."
        if "file:" in text and (named := local_folder(text[text.index("file:") :])):
            text = str(named)
        if _names_folder(text, self.folder):
            folder = (self.folder / os.path.expanduser(text)).resolve()
            if folder.suffix == ".whl" and folder.is_file():
                return f"{folder.name.partition('-')[0]} @ {folder.as_uri()}"
            around = workspace.around(folder)
            if around.root == folder and around.libraries() and not workspace.is_installed(folder):
                return _only_library(around)
            if not is_buildable(folder):
                raise UsageError(
                    f"{folder} holds no package to build. Run this beside a pyproject.toml, "
                    "setup.cfg or setup.py, or name the library with --project DIR or "
                    "--subject REQ|DIR."
                )
            return folder
        try:
            return str(Requirement(text))
        except InvalidRequirement:
            raise UsageError(
                f"subject: {text!r} is neither a folder nor a requirement such as NAME==VERSION"
            ) from None

    def pythons(self, settings: Settings) -> list[str | None]:
        """Return the interpreters that were asked for, with whole paths. None is the default."""
        return [
            str(self.folder / os.path.expanduser(text)) if Path(text).name != text else text
            for text in settings.python
        ] or [None]

    def lock(self, settings: Settings) -> Path | None:
        if settings.lock is None:
            folders = (self.folder, workspace.around(self.folder).root)
            paths = (find(folder, name) for folder in folders for name in _USUAL_LOCKS)
            guesses = filter(None, (find(self.folder, name) for name in POSSIBLE_LOCKS))
            pinned = (path for path in guesses if _pins_everything(path, self.folder))
            named = sorted(self.folder.glob("pylock.*.toml"))
            return next(chain(filter(None, paths), named if len(named) == 1 else (), pinned), None)
        if not (path := self.folder / settings.lock).is_file():
            raise UsageError(f"lock: {path} does not exist. Name a file of the project.")
        return path


def _only_library(around: workspace.Workspace) -> Path:
    folders = around.libraries().values()
    public = [folder for folder in folders if not workspace.is_private(folder)] or list(folders)
    if len(public) > 1:
        places = ", ".join(Path(os.path.relpath(f, around.root)).as_posix() for f in public)
        raise UsageError(
            f"{around.root} is a workspace, and no package itself. Run this in a member, or name "
            f"one with --subject DIR: {places}"
        )
    return public[0]


def _pins_everything(path: Path, project: Path) -> bool:
    indexed = [r for r in read_requirements(path, project) if not r.url]
    return bool(indexed) and all(map(exact_version, indexed))


def is_buildable(folder: Path) -> bool:
    pyproject, setup_cfg = read_pyproject(folder), folder / "setup.cfg"
    return table_at(pyproject, "tool", "poetry").get("package-mode", True) and (
        bool({"project", "build-system"} & pyproject.keys())
        or "poetry" in table_at(pyproject, "tool")
        or (folder / "setup.py").is_file()
        or (setup_cfg.is_file() and read_ini(setup_cfg).has_option("metadata", "name"))
    )


def _names_folder(text: str, base: Path) -> bool:
    # A bare name is a requirement even beside a folder of that name, unless that can be built.
    spelled_as_path = (
        text.startswith((".", "~")) or text.endswith(".whl") or "/" in text or os.sep in text
    )
    return (spelled_as_path and "://" not in text) or is_buildable(base / text)


def release_setting(pyproject: dict[str, Any], key: str) -> str | None:
    """Read a text of [tool.canary.release] that the lanes need too."""
    value = table_at(pyproject, "tool", "canary", "release").get(key)
    if not isinstance(value, str | None):
        raise UsageError(f"pyproject.toml: {key} in [tool.canary.release]: expected text in quotes")
    return value


def load(folder: Path, flags: Mapping[str, Any]) -> Project:
    """Read the project in `folder`. `flags` are settings from the command line, by key."""
    folder = folder.resolve()
    if not folder.is_dir():
        raise UsageError(f"--project: {folder} is not a folder")
    pyproject = read_pyproject(folder)
    table = table_at(pyproject, "tool", "canary")
    smoke = release_setting(pyproject, "smoke")
    paths = ["json", "html", "junit", "lock", "python"]
    if flags.get("subject") and _names_folder(flags["subject"], Path.cwd()):
        paths.append("subject")
    flags = anchored(flags, Path.cwd(), paths)
    lanes = {k: anchored(v, folder) for k, v in table.items() if k in LANES and type(v) is dict}
    configuration = Configuration(anchored(table, folder) | lanes, flags)
    return Project(folder, pyproject, configuration, smoke, flags)
