"""A cell's copy of the project, with the subject's code taken out.

No pytest flag stops a flat layout from shadowing the wheel, so the code has to go. A link to the
installed package takes its place: tests inside the package, doctests and paths in the project's
settings all keep working, on the wheel's files.
"""

import re
import shutil
import sys
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from canary.model.cell import Snapshot
from canary.model.subject import NOT_THE_LIBRARY, Subject, module_name
from canary.packages.imports import TEST_FILE, mentioning

_MENTION = re.compile(rb"""(?:\bimport |\bfrom |["'])(\w+)(?=[\s.,;"']|$)""")


@dataclass(frozen=True)
class Layout:
    snapshot: Snapshot
    # The files that stay where they are.
    kept: tuple[str, ...]
    # Where each top-level entry of the wheel lies in the project, such as src/app for app.
    sources: dict[str, str]
    # The tests inside the package: their place in site-packages, and in the project.
    inner_tests: dict[str, str]

    @cached_property
    def mentioned(self) -> frozenset[str]:
        """The names that the project's files, other than the subject's, import or quote."""
        names = (name for name in (*self.kept, *self.inner_tests.values()) if name.endswith(".py"))
        sources = ((self.snapshot.folder / name).read_bytes() for name in names)
        return frozenset(name.decode() for code in sources for name in _MENTION.findall(code))

    def create(self, top: Path, site: Path) -> Path:
        """Make the copy in `top`, and return the project's folder in it."""
        top.mkdir(mode=0o700)
        own, shared, folder = self.snapshot.folder, self.snapshot.shared, top / self.snapshot.place
        originals = {top / name: shared.folder / name for name in shared.files} if shared else {}
        originals.update({folder / name: own / name for name in self.kept})
        originals.update({site / inner: own / name for inner, name in self.inner_tests.items()})
        for parent in {folder, *(target.parent for target in originals)}:
            parent.mkdir(parents=True, exist_ok=True)
        for target, original in originals.items():
            shutil.copy2(original, target, follow_symlinks=False)
        for entry, source in self.sources.items():
            (folder / source).parent.mkdir(parents=True, exist_ok=True)
            _link(folder / source, site / entry)
        return folder


def _link(link: Path, target: Path) -> None:
    # On Windows a symbolic link needs a privilege.
    if sys.platform != "win32":
        link.symlink_to(target)
    elif target.is_dir():
        import _winapi

        _winapi.CreateJunction(str(target), str(link))
    else:
        link.hardlink_to(target)


def _home(entry: str, modules: set[str], files: set[str]) -> str | None:
    """The folder that holds the source of a wheel's entry. A folder such as tests/app is none."""
    places = ((file, f"/{file}/".find(f"/{entry}/")) for file in files if file.endswith(".py"))
    for home in sorted({file[:place] for file, place in places if place >= 0}, key=len):
        if home in ("", "src/"):
            return home
        if home.partition("/")[0] in NOT_THE_LIBRARY or f"{home}__init__.py" in files:
            continue
        if 2 * sum(home + module in files for module in modules) > len(modules):
            return home
    return None


def _sources(snapshot: Snapshot, subject: Subject) -> dict[str, str]:
    modules = defaultdict(set)
    for file in subject.files:
        entry = file.partition("/")[0]
        if file.endswith(".py") and entry.removesuffix(".py") in subject.top_level:
            modules[entry].add(file)
    files = set(snapshot.files)
    homes = {entry: _home(entry, modules[entry], files) for entry in modules}
    return {entry: home + entry for entry, home in homes.items() if home is not None}


def _unshipped(snapshot: Snapshot, subject: Subject, homes: set[str]) -> set[str]:
    """Code beside the subject's that belongs in the wheel, or to a dependency, but is not in it."""
    entries = defaultdict(set)
    for file in snapshot.files:
        for home in homes:
            if file.startswith(home) and module_name(PurePosixPath(file).name):
                entry = file.removeprefix(home).partition("/")[0]
                entries[module_name(entry) or entry].add((home, entry))
    is_src_layout = "src/__init__.py" not in snapshot.files and subject.folder is not None

    def is_library(name: str, home: str) -> bool:
        is_usually_not = name in NOT_THE_LIBRARY or "test" in name
        return (
            name == subject.name.replace("-", "_")
            or (home == "src/" and is_src_layout and not is_usually_not)
            or any(
                found.module == name and (found.is_certain or not is_usually_not)
                for found in mentioning(subject, name)
            )
        )

    return {
        home + entry
        for name, places in entries.items()
        if name.isidentifier() and name not in subject.top_level | sys.stdlib_module_names
        for home, entry in places
        if is_library(name, home)
    }


def _without_library(inner_tests: dict[str, str], subject: Subject) -> dict[str, str]:
    """Drop the files that the library imports: they are no tests, and come from the wheel."""
    if inner_tests.keys() <= set(subject.files):
        return inner_tests
    imported = {i.module.replace(".", "/") for i in mentioning(subject, "test") if i.is_certain}
    folders = tuple(f"{stem}/" for stem in imported if TEST_FILE.search(f"{stem}/"))
    return {
        inner: file
        for inner, file in inner_tests.items()
        if inner.removesuffix(".py") not in imported and not inner.startswith(folders)
    }


def plan(snapshot: Snapshot, subject: Subject) -> Layout:
    sources = _sources(snapshot, subject)
    homes = {"", "src/", *(source.removesuffix(entry) for entry, source in sources.items())}
    unshipped = tuple(f"{path}/" for path in _unshipped(snapshot, subject, homes))
    kept, inner_tests = [], {}
    for file in snapshot.files:
        entry = next(
            (e for e, source in sources.items() if f"{file}/".startswith(f"{source}/")), ""
        )
        if entry:
            inner = entry + file.removeprefix(sources[entry])
            if TEST_FILE.search(inner) and "/" in inner:
                inner_tests[inner] = file
        elif TEST_FILE.search(file) or not f"{file}/".startswith(unshipped):
            kept.append(file)
    return Layout(snapshot, tuple(kept), sources, _without_library(inner_tests, subject))
