"""A copy of the user's files, taken once, so that no build or test touches the originals."""

import contextlib
import hashlib
import os
import re
import shutil
from codecs import BOM_UTF8
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pathspec

from canary._util.errors import UsageError
from canary._util.files import digest_of
from canary.model.cell import Snapshot
from canary.project import git, outputs, workspace
from canary.project.text import read_pyproject, read_text, table_at

_MAY_HOLD_KEYS = re.compile(r"(^|/)(\.envrc|\.env(\.(?!example|sample|template)[^/]+)?)$")
# Left out even where git does not ignore them. A stale build/ would end up in the wheel.
_LEFT_OUT = re.compile(
    r"(^|/)(\.git|\.hg|\.nox|\.tox|__pycache__|\.\w+_cache)(/|$)"
    rf"|{_MAY_HOLD_KEYS.pattern}"
    r"|^build/(lib|bdist|temp)\b"
)
_EGG_INFO = re.compile(r"((src|lib)/)?[^/]+\.egg-info/")
_POETRY_BACKEND = """
[build-system]
requires = ["poetry-core"]
build-backend = "poetry.core.masonry.api"
"""


def _is_environment(folder: Path) -> bool:
    return os.path.lexists(folder / "pyvenv.cfg") or os.path.lexists(folder / "conda-meta")


def _walk(folder: Path, prefix: str, ignores: dict[str, pathspec.GitIgnoreSpec]) -> Iterator[str]:
    """The files of a folder that git does not manage."""
    # An unpacked sdist ships generated files that its own .gitignore names.
    is_sdist = any((parent / "PKG-INFO").is_file() for parent in (folder, *folder.parents))
    if (folder / ".gitignore").is_file() and not is_sdist:
        lines = read_text(folder / ".gitignore").splitlines()
        ignores = {**ignores, prefix: pathspec.GitIgnoreSpec.from_lines(lines)}
    for path in folder.iterdir():
        is_folder = path.is_dir() and not path.is_symlink()
        name = prefix + path.name + ("/" if is_folder else "")
        if _LEFT_OUT.search(name) or (is_folder and _is_environment(path)):
            continue
        if not any(spec.match_file(name[len(base) :]) for base, spec in ignores.items()):
            yield from _walk(path, name, ignores) if is_folder else [name]


def _files(folder: Path) -> Iterator[str]:
    if git.repository(folder) is None:
        yield from _walk(folder, "", {})
        return
    listing = git.demand(folder, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    names = [name.rstrip("/") for name in listing.split("\0") if name]
    parents = {parent for name in names for parent in Path(name).parents[:-1]}
    environments = tuple(f"{p.as_posix()}/" for p in parents if _is_environment(folder / p))
    for name in names:
        path = folder / name
        if _LEFT_OUT.search(name) or name.startswith(environments):
            continue
        if path.is_dir() and not path.is_symlink():  # A submodule.
            yield from (f"{name}/{inner}" for inner in _files(path))
        else:
            yield name


def listing(folder: Path) -> list[str]:
    """The user's own files: no environments, and nothing that git ignores."""
    return sorted(name for name in _files(folder) if (folder / name).is_file())


def _included(folder: Path, pattern: str) -> Iterator[str]:
    if Path(pattern).is_absolute() or ".." in Path(pattern).parts or not Path(pattern).parts:
        raise UsageError(f"include: {pattern!r} must be a path inside the project")
    if any("**" in part and part != "**" for part in Path(pattern).parts):
        raise UsageError(f"include: in {pattern!r}, ** must stand alone, as in data/**/*.json")
    for match in folder.glob(pattern):
        for path in match.rglob("*") if match.is_dir() else [match]:
            if not path.is_dir():
                yield path.relative_to(folder).as_posix()


def take(source: Path, target: Path, *, include: tuple[str, ...] = ()) -> Snapshot:
    """Copy `source` without ignored files, environments and .env, unless `include` names them."""
    # A stale .egg-info adds files to a wheel. In an sdist, it stands in for git's list of them.
    is_sdist = (source / "PKG-INFO").is_file()
    return _copy(source, target, _names(source, include, with_egg_info=is_sdist))


def _names(source: Path, include: tuple[str, ...] = (), *, with_egg_info: bool = False) -> set[str]:
    names = {name for name in _files(source) if with_egg_info or not _EGG_INFO.match(name)}
    names = names.union(*(_included(source, pattern) for pattern in include))
    return names.difference(_results(source, names))


def _results(source: Path, names: set[str]) -> Iterator[str]:
    """What earlier runs wrote, for this project or for one inside it."""
    inner = (name for name in names if name.endswith("/pyproject.toml"))
    for folder in (source, *((source / name).parent for name in inner)):
        for path in outputs.configured(folder).values():
            # A link, and the file behind it.
            for real in (Path(os.path.realpath(path.parent), path.name), os.path.realpath(path)):
                with contextlib.suppress(ValueError):
                    yield Path(real).relative_to(source.resolve()).as_posix()


def take_with_workspace(source: Path, target: Path, *, include: tuple[str, ...] = ()) -> Snapshot:
    """The copy for the tests, with what lies around a member: settings, conftest.py, helpers."""
    # Here an .egg-info would hide the wheel's metadata.
    own = _copy(source, target / "own", _names(source, include))
    _drop_marks(own.folder)
    around = workspace.around(source)
    if around.root == source:
        return own
    inside = (member for member in around.members if member.is_relative_to(around.root))
    members = tuple(f"{member.relative_to(around.root).as_posix()}/" for member in inside)
    names = {name for name in _names(around.root) if not name.startswith(members)}
    shared = _copy(around.root, target / "shared", names)
    _drop_marks(shared.folder)
    place = source.relative_to(around.root).as_posix()
    return replace(own, digest=f"{own.digest} {place} {shared.digest}", place=place, shared=shared)


def marked(folder: Path) -> list[Path]:
    """The settings files with a byte order mark, which pytest and most build backends refuse."""
    paths = (folder / name for name in ("pyproject.toml", "setup.cfg", "tox.ini", "pytest.ini"))
    return [path for path in paths if path.is_file() and path.read_bytes().startswith(BOM_UTF8)]


def _drop_marks(copy: Path) -> None:
    for path in marked(copy):
        path.write_bytes(path.read_bytes().removeprefix(BOM_UTF8))


def make_buildable(copy: Path) -> None:
    """Name the build backend where only the project's own tool would know it."""
    _drop_marks(copy)
    pyproject = read_pyproject(copy)
    if "build-system" not in pyproject and not (copy / "setup.py").is_file():
        # Even an empty file selects setuptools, for which a setup.cfg is enough.
        with (copy / "pyproject.toml").open("a", encoding="utf-8") as file:
            file.write(_POETRY_BACKEND if "poetry" in table_at(pyproject, "tool") else "")


def withheld(source: Path, copy: Snapshot) -> list[str]:
    """The files such as .env that are part of the repository or the sdist, but not of `copy`."""
    if git.repository(source):
        tracked = git.demand(source, "ls-files", "-z").split("\0")
    else:
        shipped = source.rglob(".env*") if (source / "PKG-INFO").is_file() else ()
        tracked = [path.relative_to(source).as_posix() for path in shipped if path.is_file()]
    return sorted(set(filter(_MAY_HOLD_KEYS.search, tracked)).difference(copy.files))


def _copy(source: Path, target: Path, names: set[str]) -> Snapshot:
    digest = hashlib.sha256()
    copied = []
    pending = sorted(names, reverse=True)
    target.mkdir(parents=True, exist_ok=True)
    while pending:
        name = pending.pop()
        path, copy = source / name, target / name
        # A tracked file may have been deleted, and a socket or a pipe is no file to copy.
        if not (path.is_file() or path.is_dir()) or os.path.lexists(copy):
            continue
        copy.parent.mkdir(parents=True, exist_ok=True)
        real = path.resolve()
        if path.is_dir() and real.is_relative_to(source):
            content = os.path.relpath(real, path.parent)
            copy.symlink_to(content, target_is_directory=True)
        elif path.is_dir():
            # A link that leaves the project would let a test write to the originals.
            if not path.parent.resolve().is_relative_to(real) and not _is_environment(real):
                pending.extend(f"{name}/{inner}" for inner in sorted(_files(real)))
            continue
        else:
            shutil.copy2(path, copy)
            content = digest_of(copy)
        digest.update(os.fsencode(f"{name}\0{os.access(copy, os.X_OK)}\0{content}\0"))
        copied.append(name)
    return Snapshot(target, tuple(copied), digest.hexdigest())
