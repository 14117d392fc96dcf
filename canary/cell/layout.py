"""A cell's copy of the project, with the subject's code taken out.

No pytest flag stops a flat layout from shadowing the wheel, so the code has to go. A link to the
installed package takes its place: tests inside the package, doctests and paths in the project's
settings all keep working, on the wheel's files.
"""

import ast
import contextlib
import re
import shutil
import sys
import warnings
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from canary.project.snapshot import Snapshot
from canary.subject import NOT_THE_LIBRARY, Subject, module_name

_TEST_FILE = re.compile(r"(^|/)(tests?/.*|test_[^/]*\.py|[^/]*_test\.py|tests\.py|conftest\.py)$")


@dataclass(frozen=True)
class Layout:
    snapshot: Snapshot
    # The files that stay where they are.
    kept: tuple[str, ...]
    # Where each top-level entry of the wheel lies in the project, such as src/app for app.
    sources: dict[str, str]
    # The tests inside the package: their place in site-packages, and in the project.
    inner_tests: dict[str, str]

    def create(self, folder: Path, site: Path) -> None:
        folder.mkdir(mode=0o700)
        targets = {folder / name: name for name in self.kept}
        targets.update({site / inner: name for inner, name in self.inner_tests.items()})
        for parent in {target.parent for target in targets}:
            parent.mkdir(parents=True, exist_ok=True)
        for target, name in targets.items():
            shutil.copy2(self.snapshot.folder / name, target, follow_symlinks=False)
        for entry, source in self.sources.items():
            (folder / source).parent.mkdir(parents=True, exist_ok=True)
            _link(folder / source, site / entry)


def _link(link: Path, target: Path) -> None:
    # On Windows a symbolic link needs a privilege.
    if sys.platform != "win32":
        link.symlink_to(target)
    elif target.is_dir():
        import _winapi

        _winapi.CreateJunction(str(target), str(link))
    else:
        link.hardlink_to(target)


def _is_imported(name: str, subject: Subject) -> bool:
    """Whether the library's own code has an import statement for the top-level `name`."""
    for file in subject.files:
        if not file.endswith(".py") or _TEST_FILE.search(file):
            continue
        source = (subject.unpacked / file).read_bytes()
        if not re.search(rb"\b(import|from)\b[^\n]*\b%b\b" % re.escape(name.encode()), source):
            continue
        with contextlib.suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
            for node in ast.walk(ast.parse(source)):
                modules = [alias.name for alias in node.names] if type(node) is ast.Import else []
                if isinstance(node, ast.ImportFrom) and not node.level:
                    modules = [node.module or ""]
                if any(module.partition(".")[0] == name for module in modules):
                    return True
    return False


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
    own_name = subject.name.replace("-", "_")
    is_src_layout = "src/__init__.py" not in snapshot.files and subject.folder is not None
    return {
        home + entry
        for name, places in entries.items()
        if name not in subject.top_level | NOT_THE_LIBRARY | sys.stdlib_module_names
        for home, entry in places
        if name == own_name or (home == "src/" and is_src_layout) or _is_imported(name, subject)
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
            if _TEST_FILE.search(inner) and "/" in inner:
                inner_tests[inner] = file
        elif _TEST_FILE.search(file) or not f"{file}/".startswith(unshipped):
            kept.append(file)
    return Layout(snapshot, tuple(kept), sources, inner_tests)
