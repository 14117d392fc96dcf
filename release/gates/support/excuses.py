"""Say why a module of a sound package may fail to import here, and which extra may help it."""

import ast
import re
import sys
from collections.abc import Collection, Iterator

from canary._util.errors import Uninstallable
from canary._util.parsing import parse
from canary.gating.packages import Archive, imports
from canary.model.sameness import error_type
from canary.model.subject import Subject
from release.gates.support import earlier, installing, modules
from release.gates.support.candidate import Candidate
from release.gates.support.extras import offered, resembles, squeezed
from release.gates.support.installing import Result, Target
from release.gates.support.modules import Loadable
from release.options import matches

# Modules that exist on some systems, or in some builds of Python, only.
_NOT_EVERYWHERE = re.compile(
    r"winreg|winsound|msvcrt|nt|_winapi|_overlapped|_wmi|_?win32\w*|pywintypes|pythoncom"
    r"|_scproxy|objc|AppKit|Foundation|js|pyodide|java|jnius|android|__pypy__|_?tkinter"
    r"|_?curses|fcntl|termios|pwd|grp|resource|readline|_gdbm|_dbm"
)
_WINDOWS_API = re.compile(r"^(Attribute|Import)Error: .*\b(windll|oledll|WinDLL|WINFUNCTYPE)\b")
_NAMED_FOR_A_SYSTEM = re.compile(
    r"\._|[._](win|tk)|(win(32|dows)?|mac(os)?|osx|darwin|unix|posix|linux|emscripten|android)(\b|_)"
)
_ABSENT_NAME = re.compile(r"ImportError: cannot import name '(\w+)'")
# Whether or not the last release had one of these, no user can do anything about it.
_FAULT = re.compile(
    r"(Import|Syntax|Indentation|Tab|Name|UnboundLocal|Attribute|Type|Value|FileNotFound|Index"
    r"|Recursion|ZeroDivision)Error"
)
_ASKS_THE_SYSTEM = re.compile(r"\b(sys\.platform|os\.name|platform\.system|sys\.version_info)\b")


def _is_guarded(wheel: Archive, module: str, line: int) -> bool:
    """Say whether the module itself refuses this system or Python, by an assert or a raise."""
    try:
        statements = parse(wheel.source(module)).body
    except SyntaxError:
        return False
    return any(
        isinstance(refusal, ast.Assert | ast.Raise)
        and refusal.lineno <= line <= (refusal.end_lineno or 0)
        for statement in statements
        if isinstance(statement, ast.If | ast.Assert)
        and _ASKS_THE_SYSTEM.search(ast.unparse(statement.test))
        for refusal in (statement, *ast.iter_child_nodes(statement))
    )


def _is_for_elsewhere(task: Loadable, result: Result, target: Target) -> bool:
    places = [(module, line) for module, line in result.frames if "importlib" not in module]
    module, line = places[-1] if places else (task.module, None)
    # An ordinary module that leads to another system's module is broken for users here.
    is_its_own = f"{task.module}.".startswith(f"{module}.") or "tkinter" in module
    if not is_its_own and not _NAMED_FOR_A_SYSTEM.search(task.module):
        return False
    extras = ("", *target.wheel.extras)
    declared = [r for r in target.wheel.requirements if resembles(r.name, result.missing)]
    # Declared for other systems alone. A marker on Python's version is no such sign.
    is_left_out = bool(declared) and all(
        re.search("platform|os_name", str(r.marker))
        and not any(target.python.selects(r.marker, extra) for extra in extras)
        for r in declared
    )
    # six.moves offers winreg only where Python has it.
    absent = _ABSENT_NAME.match(result.error or "")
    is_borrowed = (
        absent and "circular" not in absent.string and absent[1] in sys.stdlib_module_names
    )
    lacking = absent[1] if absent and is_borrowed else (result.missing or "").partition(".")[0]
    return bool(
        is_left_out
        or _NOT_EVERYWHERE.fullmatch(lacking)
        or _WINDOWS_API.search(result.error or "")
        or (line and _is_guarded(target.wheel, module, line))
    )


def _is_only_tried(subject: Subject, module: str) -> bool:
    """Say whether a module is private, and the package does without it wherever it imports it."""
    name = module.rpartition(".")[2]
    if not name.startswith("_"):
        return False
    uses = [use for use in imports.mentioning(subject, name) if use.module == module]
    return bool(uses) and all(use.is_tried for use in uses)


def is_optional(subject: Subject, file: str) -> bool:
    """Say whether the package imports a private module only under a condition."""
    module = imports.module_of(file)
    name = module.rpartition(".")[2]
    uses = [use for use in imports.mentioning(subject, name) if use.module == module]
    return name.startswith("_") and bool(uses) and not any(use.is_certain for use in uses)


def _is_meant_for(extra: str, packages: list[str], task: Loadable, result: Result) -> bool:
    is_named = squeezed(extra) in map(squeezed, re.split(r"[._]", task.module))
    return is_named or any(resembles(package, result.missing) for package in packages)


def _absent_package(task: Loadable, result: Result, target: Target) -> str | None:
    """Name the module that a failure lacked, if no declared package or own file should be it."""
    host, parts = (result.missing or "").partition(".")[0], task.module.split(".")
    is_own = any(file.partition("/")[0] in (host, f"{host}.py") for file in target.wheel.files)
    # Such as `import utils` for the file beside it.
    is_own |= host != parts[-1] and "/".join([*parts[:-1], f"{host}.py"]) in target.wheel.files
    is_declared = any(resembles(r.name, host) and not r.marker for r in target.wheel.requirements)
    return None if is_own or is_declared else host or None


def excuse(
    task: Loadable, result: Result, target: Target, tasks: list[Loadable], subject: Subject
) -> str | None:
    """Say why no user meets this failure, if the wheel shows that. A command has no excuse."""
    if task.kind == "command":
        return None
    if _is_for_elsewhere(task, result, target):
        return "made for another system or Python"
    host = _absent_package(task, result, target)
    if not host or host != result.missing or host in sys.stdlib_module_names:
        return None
    if any(_is_meant_for(*offer, task, result) for offer in offered(target).items()):
        return None
    groups = (t.group for t in tasks if t.kind == "plugin" and t.module == task.module)
    is_plugin = any(re.match(rf"{host}(\b|[_\d])", group, re.IGNORECASE) for group in groups)
    if is_plugin or _is_only_tried(subject, task.module):
        return f"made for those who have {host}"
    return None


def _need(task: Loadable, result: Result, target: Target) -> str | None:
    """Say what a module wants of its user: a package, or something such as Django's settings."""
    if task.kind == "command" or not result.error or not result.frames:
        return None
    if result.missing:
        return _absent_package(task, result, target)
    return None if _FAULT.match(result.error) else error_type(result.error)


def _in_last_release(
    candidate: Candidate, target: Target, tasks: Collection[Loadable], extras: tuple[str, ...] = ()
) -> dict[Loadable, Result]:
    """Load the last working release's modules of these names, and the packages above them."""
    for release in earlier.usable(candidate) if tasks else ():
        if not (wheel := release.wheel_for(target.python)):
            continue
        related = [
            old
            for old in installing.planned(candidate, wheel)
            if any(f"{task.module}.".startswith(f"{old.module}.") for task in tasks)
        ]
        try:
            loaded = installing.imports(candidate, Target(target.python, wheel), related, extras)
        except Uninstallable:
            continue
        results, mains = {r.name: r for r in loaded.results}, modules.main_packages(wheel)
        # One that was broken on arrival shows nothing about its modules.
        if mains and not any(results[name].error for name in mains & results.keys()):
            return {task: results[task.name] for task in related if task.name in results}
    return {}


def worked_before(candidate: Candidate, target: Target, tasks: list[Loadable]) -> list[Loadable]:
    """Return the public ones among these that needed no extra in the last release."""
    dropped = tuple(pattern for pattern in candidate.options.dropped if "." in pattern)
    public = [t for t in tasks if "._" not in t.name and not matches(t.module, dropped, ".")]
    before = _in_last_release(candidate, target, public)
    working = {task.name for task, result in before.items() if not result.error}
    return [task for task in public if task.name in working]


def lived_with(
    candidate: Candidate, target: Target, failed: dict[Loadable, Result]
) -> dict[Loadable, str]:
    """Return the modules that wanted the same of their users in the last release, and what."""
    mains = modules.main_packages(target.wheel)
    needs = {t: _need(t, result, target) for t, result in failed.items() if t.name not in mains}
    wanting = {task: need for task, need in needs.items() if need}
    found = {}
    for extras in {failed[task].extras for task in wanting}:
        tasks = [task for task in wanting if failed[task].extras == extras]
        for old, result in _in_last_release(candidate, target, tasks, extras).items():
            for task in (task for task in tasks if _need(old, result, target) == wanting[task]):
                # A framework's demand holds for new modules too, and a package's for those in it.
                if not failed[task].missing or f"{task.module}.".startswith(f"{old.module}."):
                    found[task] = wanting[task]
    return found


def extras_to_try(failed: dict[Loadable, Result], target: Target) -> Iterator[tuple[str, ...]]:
    """Return each extra that adds something, the likeliest first, and then all of them together."""
    adding = offered(target)

    def rank(extra: str) -> tuple[bool, int]:
        is_likely = any(_is_meant_for(extra, adding[extra], *pair) for pair in failed.items())
        return not is_likely, len(adding[extra])

    useful = sorted(adding, key=rank)
    yield from ((extra,) for extra in useful)
    if len(useful) > 1:
        yield tuple(useful)
