"""Say why a module of a sound package may fail to import here, and which extra may help it."""

import ast
import re
import sys
from collections.abc import Iterator

from canary._util.parsing import parse
from canary.gating.packages import Archive, imports
from canary.model.subject import Subject, is_for_developers
from release.gates.support.installing import Result, Target
from release.gates.support.modules import Loadable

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
_ASKS_THE_SYSTEM = re.compile(r"\b(sys\.platform|os\.name|platform\.system|sys\.version_info)\b")


def _squeezed(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _resembles(package: str, module: str | None) -> bool:
    """Say whether a package probably holds a module, as PyYAML holds yaml."""
    top = _squeezed((module or "").partition(".")[0])
    return bool(top) and _squeezed(package) in (top, f"py{top}", f"python{top}", f"{top}py")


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
    declared = [r for r in target.wheel.requirements if _resembles(r.name, result.missing)]
    # Declared for other systems alone. A marker on Python's version is no such sign.
    is_left_out = bool(declared) and all(
        re.search("platform|os_name", str(r.marker))
        and not any(target.python.selects(r.marker, extra) for extra in extras)
        for r in declared
    )
    return bool(
        is_left_out
        or _NOT_EVERYWHERE.fullmatch((result.missing or "").partition(".")[0])
        or _WINDOWS_API.search(result.error or "")
        or (line and _is_guarded(target.wheel, module, line))
    )


def _offered(target: Target) -> dict[str, list[str]]:
    """Return the extras that are meant for users, with the packages that each adds here."""
    requirements, selects = target.wheel.requirements, target.python.selects
    added = {
        extra: [r.name for r in requirements if selects(r.marker, extra) and not selects(r.marker)]
        for extra in target.wheel.extras
        # These bring so much that they would hide a dependency which was never declared.
        if not is_for_developers(extra)
    }
    return {extra: names for extra, names in added.items() if names}


def _is_probed(wheel: Archive, module: str) -> bool:
    """Say whether the package tries to import a module, and so knows it to be optional."""
    probe = re.compile(rb"\btry:.*\s+import %b\b" % module.encode())
    code = (wheel.content(file) for file in wheel.files if file.endswith(".py"))
    return any(map(probe.search, code))


def _is_only_tried(subject: Subject, module: str) -> bool:
    """Say whether a module is private, and the package does without it wherever it imports it."""
    name = module.rpartition(".")[2]
    if not name.startswith("_"):
        return False
    uses = [use for use in imports.mentioning(subject, name) if use.module == module]
    return bool(uses) and all(use.is_tried for use in uses)


def _is_meant_for(extra: str, packages: list[str], task: Loadable, result: Result) -> bool:
    is_named = _squeezed(extra) in map(_squeezed, re.split(r"[._]", task.module))
    return is_named or any(_resembles(package, result.missing) for package in packages)


def excuse(
    task: Loadable, result: Result, target: Target, tasks: list[Loadable], subject: Subject
) -> str | None:
    """Say why no user meets this failure, if none does. A command has no excuse."""
    if task.kind == "command":
        return None
    if _is_for_elsewhere(task, result, target):
        return "made for another system or Python"
    host, parts = result.missing or "", task.module.split(".")
    # What is declared has to work, and a part of a package that is there is no absent host.
    if (
        not host.isidentifier()
        or any(file.partition("/")[0] in (host, f"{host}.py") for file in target.wheel.files)
        or (host != parts[-1] and "/".join([*parts[:-1], f"{host}.py"]) in target.wheel.files)
        or any(_is_meant_for(*offer, task, result) for offer in _offered(target).items())
        or any(_resembles(r.name, host) and not r.marker for r in target.wheel.requirements)
        or host in sys.stdlib_module_names
    ):
        return None
    groups = (t.group for t in tasks if t.kind == "plugin" and t.module == task.module)
    if (
        any(re.match(rf"{host}(\b|[_\d])", group, re.IGNORECASE) for group in groups)
        or {host.lower(), "contrib"}.intersection(parts[1:])
        or (re.search(rf"[._]{host}", task.module) and _is_probed(target.wheel, host))
        or _is_only_tried(subject, task.module)
        or (host == "pytest" and re.search(r"[._](py)?test", task.module))
    ):
        return f"made for those who have {host}"
    return None


def extras_to_try(failed: dict[Loadable, Result], target: Target) -> Iterator[tuple[str, ...]]:
    """Return each extra that adds something, the likeliest first, and then all of them together."""
    offered = _offered(target)

    def rank(extra: str) -> tuple[bool, int]:
        is_likely = any(_is_meant_for(extra, offered[extra], *pair) for pair in failed.items())
        return not is_likely, len(offered[extra])

    useful = sorted(offered, key=rank)
    yield from ((extra,) for extra in useful)
    if len(useful) > 1:
        yield tuple(useful)
