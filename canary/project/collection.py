"""What pytest needs in order to collect a project's tests: paths, plugins and modules."""

import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from canary.model.cell import Snapshot
from canary.project.tasks import PYTEST, TEST_NAMES, Task
from canary.project.text import find

_OWN_SETTINGS = ("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml")
_COLLECTED = re.compile(r"(^|/)(test_[^/]*|[^/]*_test)\.py$")
# unittest's default is test*.py, and nose took more.
_OVERLOOKED = re.compile(r"(^|/)(test[^/]*|[^/]*_tests)\.py$")
_LOADED = re.compile(rf"{_COLLECTED.pattern}|(^|/)(conftest|tests?|tests?/\w+)\.py$")
_IMPORT = re.compile(r"(?m)^(?:from (\w[\w.]*) )?import (\([^)]*|[\w., ]+)")
# addopts may go on over indented lines, or as a TOML array.
_ADDOPTS = r"\baddopts\s*[=:](.*\n(?=[ \t\"']))*[^#\n]*"
_PLUGIN_OPTIONS = {
    "pytest-asyncio": r"\basyncio_mode\s*[=:]",
    "pytest-cov": rf"{_ADDOPTS}--cov\b",
    "pytest-timeout": rf"{_ADDOPTS}--timeout\b",
    "pytest-xdist": rf"{_ADDOPTS}(--numprocesses|(?<![\w-])-n[ =\"',]*(auto|logical|\d))",
}


def _holds(path: Path, pattern: str) -> bool:
    return path.is_file() and re.search(pattern.encode(), path.read_bytes()) is not None


def _is_set(copy: Snapshot, pattern: str) -> bool:
    """Whether a line outside comments has `pattern`, in a file that pytest takes settings from."""
    folders = (copy.folder, *([copy.shared.folder] if copy.shared else ()))
    names = (*_OWN_SETTINGS, "pyproject.toml", "tox.ini", "setup.cfg")
    return any(_holds(f / name, rf"(?m)^[^#;\n]*({pattern})") for f in folders for name in names)


def plugins(copy: Snapshot) -> list[str]:
    """The plugins whose options are among pytest's settings. An sdist often declares none."""
    return [name for name, pattern in _PLUGIN_OPTIONS.items() if _is_set(copy, pattern)]


def imported(copy: Snapshot) -> set[str]:
    """What the test files import at once. For `from a.b import c`, these are a, a.b and a.b.c."""
    found: set[str] = set()
    for file in filter(_LOADED.search, copy.files):
        code = (copy.folder / file).read_text(encoding="utf-8-sig", errors="replace")
        for stem, names in _IMPORT.findall(code.partition("importorskip(")[0]):
            for name in re.findall(r"([\w.]+)(?: as \w+)?", names):
                parts = f"{stem}.{name}".strip(".").split(".")
                found.update(".".join(parts[: depth + 1]) for depth in range(len(parts)))
    return found


def _mentioned(command: str, entries: Collection[str]) -> set[str]:
    """The project's top-level entries that a command hands to pytest."""
    words = re.sub(r"--cov \S+", "", PYTEST.split(command, maxsplit=1)[1]).split()
    paths = (re.sub(r"^(\{\w*args:)?(\{toxinidir\}/|\./)?|[\"'}]", "", word) for word in words)
    return {path.partition("/")[0] for path in paths}.intersection(entries)


def _never_run(copy: Snapshot, own: Collection[str], tasks: Iterable[Task]) -> Iterator[str]:
    """Folders with test files, such as examples/, that all the project's commands leave out."""
    entries = {file.partition("/")[0] for file in copy.files}
    commands = (command for task in tasks for command in task.commands if PYTEST.search(command))
    named = [_mentioned(command, entries) for command in commands]
    folders = {f.partition("/")[0] for f in copy.files if "/" in f and _COLLECTED.search(f)}
    if named and all(paths.intersection(TEST_NAMES) for paths in named):
        shunned = folders.difference(own, ["src"], *named)
        yield from sorted(name for name in shunned if "test" not in name and name[0] != ".")


def arguments(copy: Snapshot, own: Collection[str], tasks: Iterable[Task]) -> tuple[str, ...]:
    """Return the arguments with which pytest finds the tests. `own` are the subject's modules."""
    # pytest finds settings that lie beside the tests only when it is pointed at them.
    beside = (find(copy.folder, f"{t}/{name}") for t in TEST_NAMES for name in _OWN_SETTINGS)
    if found := next(filter(None, beside), None):
        return (found.parent.name,)
    if _is_set(copy, r"\b(testpaths|python_files)\s*[=:]"):
        return ()
    if any(map(_COLLECTED.search, copy.files)):
        return tuple(f"--ignore={folder}" for folder in _never_run(copy, own, tasks))
    overlooked = (file for file in copy.files if _OVERLOOKED.search(file))
    return tuple(file for file in overlooked if _holds(copy.folder / file, r"\bdef test"))
