"""uv workspaces: several packages that share a lock, settings and test requirements."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import canonicalize_name

from canary.project.text import read_pyproject, strings_at, table_at


@dataclass(frozen=True)
class Workspace:
    """A project that belongs to no workspace is the root of one without members."""

    root: Path
    # Without the root.
    members: tuple[Path, ...] = ()

    def packages(self) -> dict[str, Path]:
        """The folders that have a name, by name."""
        named = {f: table_at(read_pyproject(f), "project") for f in (self.root, *self.members)}
        return {canonicalize_name(t["name"]): f for f, t in named.items() if "name" in t}

    def libraries(self) -> dict[str, Path]:
        """The members that are built and installed."""
        return {n: f for n, f in self.packages().items() if f != self.root and is_installed(f)}


def is_installed(folder: Path) -> bool:
    """Whether uv installs the project in `folder` itself, and not just its dependencies."""
    pyproject = read_pyproject(folder)
    has_backend = "build-system" in pyproject or (folder / "setup.py").is_file()
    return bool(table_at(pyproject, "tool", "uv").get("package", has_backend))


def is_private(folder: Path) -> bool:
    classifiers = strings_at(read_pyproject(folder), "project", "classifiers")
    return any(classifier.startswith("Private ::") for classifier in classifiers)


def _matching(root: Path, key: str) -> set[Path]:
    patterns = strings_at(read_pyproject(root), "tool", "uv", "workspace", key)
    inside = (p for p in patterns if Path(p).parts and not Path(p).is_absolute())
    return {path.resolve() for pattern in inside for path in root.glob(pattern)}


def around(folder: Path) -> Workspace:
    for root in (folder, *folder.parents):
        listed = _matching(root, "members") - _matching(root, "exclude") - {root}
        members = sorted(path for path in listed if (path / "pyproject.toml").is_file())
        if members and folder in (root, *members):
            return Workspace(root, tuple(members))
    return Workspace(folder)


def _path_sources(folder: Path) -> Iterator[tuple[str, Path]]:
    for name, source in table_at(read_pyproject(folder), "tool", "uv", "sources").items():
        if isinstance(source, dict) and "path" in source and (folder / source["path"]).is_dir():
            yield canonicalize_name(name), (folder / source["path"]).resolve()


def siblings(folder: Path) -> dict[str, Path]:
    """The packages that uv takes from the checkout when it works in `folder`."""
    workspace = around(folder)
    sources = dict((*_path_sources(workspace.root), *_path_sources(folder)))
    return {**sources, **(workspace.packages() if workspace.members else {})}
