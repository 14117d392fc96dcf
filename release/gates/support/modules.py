"""List what there is to import and load in a wheel."""

import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import EntryPoint, PathDistribution
from pathlib import PurePosixPath
from typing import Literal

from canary._util.errors import Uninstallable
from canary.gating.packages import Archive, imports
from canary.model.subject import Subject, import_roots, module_name

COMMANDS = ("console_scripts", "gui_scripts")
_PARSER = re.compile(rb"(?m)^\s*(import|from) (argparse|optparse|click|typer|docopt)\b")
_TESTS = re.compile(r"(^|/)(tests|testsuite|testing/suite|conftest)[./]")
# Without an __init__.py, such a folder holds files that the package copies or runs, not modules.
_DATA_FOLDER = re.compile(
    r"_?(templates?|scaffolds?|examples?|data|resources|static|scripts|libs?)"
)


@dataclass(frozen=True)
class Loadable:
    # A script would run if it were imported, so it is only compiled.
    kind: Literal["module", "script", "command", "plugin"]
    name: str
    # A module, module:attribute, or a script's file.
    target: str
    group: str = ""
    # Whether a command parses its arguments, so that `--help` keeps it from doing its work.
    has_help: bool = False

    @property
    def module(self) -> str:
        return self.name if self.kind == "script" else self.target.partition(":")[0]


def main_packages(wheel: Archive) -> set[str]:
    """Name what users import: the package named like the project, or else each public one."""
    roots = import_roots(wheel.files)
    named = {root for root in roots if re.sub(r"[._]", "-", root.lower()) == wheel.name}
    return named or {root for root in roots if not root.startswith("_")}


def entry_points(wheel: Archive) -> list[EntryPoint]:
    folders = {file.partition("/")[0] for file in wheel.files}
    infos = [zipfile.Path(wheel.path, f"{f}/") for f in folders if f.endswith(".dist-info")]
    try:
        return [point for info in infos for point in PathDistribution(info).entry_points]
    except (TypeError, ValueError):
        raise Uninstallable(f"{wheel} has a malformed entry_points.txt") from None


def _passed_over(subject: Subject) -> set[str]:
    """List the tests and data, unless the rest of the package imports them."""
    files, doubtful, tests = set(subject.files), set(), set()
    for file in (file for file in files if module_name(file.rpartition("/")[2])):
        inner, folders = file.partition("/")[2], PurePosixPath(file).parents[:-2]
        if _TESTS.search(inner):
            tests.add(file)
        elif re.search(r"(^|/)test_", inner) or any(
            _DATA_FOLDER.fullmatch(f.name) and f"{f}/__init__.py" not in files for f in folders
        ):
            doubtful.add(file)
    return tests | (doubtful - imports.needed(subject, doubtful))


def tasks(wheel: Archive, subject: Subject) -> Iterator[Loadable]:
    passed_over = _passed_over(subject)
    roots = tuple(f"{root}." for root in import_roots(wheel.files))
    found = {}
    for file in wheel.files:
        path = PurePosixPath(file)
        parts = (*path.parent.parts, module_name(path.name) or "")
        name = ".".join(parts).removesuffix(".__init__")
        if not all(map(str.isidentifier, parts)) or not f"{name}.".startswith(roots):
            continue
        if file in passed_over:
            continue
        # A shared library for ctypes has the ending of an extension, but no such function.
        if path.suffix != ".py" and not re.search(b"PyInit|PyModExport", wheel.content(file)):
            continue
        is_script = path.name == "__main__.py" and not re.search(
            rb"__name__ *== *.__main__", wheel.content(file)
        )
        found[name] = (
            Loadable("script", name, file) if is_script else Loadable("module", name, name)
        )
    yield from (found[name] for name in sorted(found))
    for point in entry_points(wheel):
        is_command = point.group in COMMANDS
        target = point.value.partition("[")[0].replace(" ", "")
        # Some groups hold settings or paths, which nobody loads.
        if is_command or re.fullmatch(r"[\w.]+(:[\w.]+)?", target):
            name = f"the entry point {point.name} in {point.group}"
            has_help = is_command and bool(_PARSER.search(wheel.source(target.partition(":")[0])))
            yield Loadable(
                "command" if is_command else "plugin", name, target, point.group, has_help
            )
