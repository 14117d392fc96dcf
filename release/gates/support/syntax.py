"""Find faults that no import here would show: in a function's body, or on an older Python."""

import ast
import re
from collections.abc import Iterator

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from canary._util.parsing import parse, statements, undisturbed
from canary.gating.packages import Archive, imports
from canary.model.subject import module_name

# With these a package offers modules and names that none of its files shows.
_MAKES_MODULES = re.compile(rb"sys\.modules|meta_path|__path__|__getattr__|globals\(\)|import \*")
_CONDITIONAL = re.compile(r"TYPE_CHECKING|MYPY|platform|version_info|os\.name|PY\d|False")


def _unguarded(node: ast.AST) -> Iterator[ast.AST]:
    """Yield the statements that are neither tried, nor for another system or for type checkers."""
    is_guard = isinstance(node, ast.Try) and bool(node.handlers)
    is_guard |= isinstance(node, ast.If) and bool(_CONDITIONAL.search(ast.unparse(node.test)))
    is_guard |= isinstance(node, ast.With) and "suppress" in ast.unparse(node.items[0])
    for part in () if is_guard else ("body", "orelse", "finalbody", "cases"):
        for inner in getattr(node, part, ()):
            yield inner
            yield from _unguarded(inner)


def _wanted(file: str, node: ast.AST) -> Iterator[tuple[str, bool]]:
    """Yield what a statement imports, and whether that may be a name in a module instead."""
    if isinstance(node, ast.Import):
        yield from ((alias.name, False) for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        stem = file.split("/")[: -node.level] if node.level else []
        module = ".".join([*stem, *filter(None, [node.module])])
        yield module, False
        yield from ((f"{module}.{alias.name}", True) for alias in node.names if alias.name != "*")


def dangling_imports(wheel: Archive, files: list[str]) -> dict[str, str]:
    """Return the wheel's own modules that it lacks, each with a place that imports it later."""
    present: set[str] = set()
    for file in wheel.files:
        *folders, name = file.split("/")
        parts = [*folders, module_name(name) or ""]
        present.update(".".join(parts[: depth + 1]) for depth in range(len(parts)))
    found: dict[str, str] = {}
    for file in files:
        if not re.search(rb"(?m)(^[ \t]+|: *)(from|import) ", code := wheel.content(file)):
            continue
        try:
            tree = parse(code)
        except SyntaxError:
            continue
        for node in (node for node in _unguarded(tree) if node not in tree.body):
            for module, may_be_a_name in _wanted(file, node):
                package, _, name = module.rpartition(".")
                while not may_be_a_name and package and package not in present:
                    package, _, name = package.rpartition(".")
                init = f"{package.replace('.', '/')}/__init__.py"
                if module in present or init not in wheel.files:
                    continue
                code = wheel.content(init)
                if may_be_a_name and (_MAKES_MODULES.search(code) or _binds(code, name)):
                    continue
                if not re.search(rb"sys\.modules|meta_path|__path__", code):
                    found.setdefault(module, f"{file}:{getattr(node, 'lineno', 0)}")
    return found


def _binds(code: bytes, name: str) -> bool:
    """Say whether a package's __init__ has this name, other than by importing it in a function."""
    try:
        nodes = list(statements(tree := parse(code)))
    except SyntaxError:
        return True
    inner = (n for n in statements(tree, nested=True) if isinstance(n, ast.Import | ast.ImportFrom))
    lazy = {n.lineno for n in inner if n not in nodes}
    lines = (line for number, line in enumerate(code.splitlines(), 1) if number not in lazy)
    return any(re.search(rb"(?<![\w.])%b\b" % name.encode(), line) for line in lines)


def floor(wheel: Archive) -> int | None:
    """Return the minor version of the oldest Python 3 that the wheel says it supports."""
    try:
        allowed = SpecifierSet(wheel.metadata.get("requires_python", ""))
    except InvalidSpecifier:
        return None
    minors = (m for m in range(100) if f"3.{m}" in allowed or f"3.{m}.99" in allowed)
    has_floor = any(specifier.operator not in ("<", "<=", "!=") for specifier in allowed)
    return next(minors, None) if has_floor else None


def too_new(wheel: Archive, files: list[str], minor: int) -> Iterator[str]:
    """Yield each place with syntax that Python 3.`minor` lacks."""
    for file in files:
        code = wheel.content(file)
        try:
            with undisturbed():
                # The parser knows no earlier grammar.
                ast.parse(code, feature_version=(3, max(minor, 4)))
        except SyntaxError as error:
            # Python 3.11 takes `with (a):` for the new form too.
            if "Parenthesized" not in error.msg or re.search(rb"\bas \w+,?\s*\):", code):
                yield f"{file}:{error.lineno}: {error.msg}"


def library_files(wheel: Archive, modules: set[str]) -> list[str]:
    return [f for f in wheel.files if f.endswith(".py") and imports.module_of(f) in modules]
