"""What the subject's own files import, read from the wheel without running it."""

import ast
import functools
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from canary._util.parsing import parse, statements
from canary.model.subject import Subject, import_roots

_CAUGHT = "Import|ModuleNot|Exception"
TEST_FILE = re.compile(r"(^|/)(tests?/.*|test_[^/]*\.py|[^/]*_test\.py|tests\.py|conftest\.py)$")


@dataclass(frozen=True)
class Import:
    module: str
    file: str
    line: int
    # It runs whenever its file is imported: it is in no function, `if` or `try`.
    is_certain: bool
    # Its file goes on if it fails.
    is_tried: bool


class Handling(NamedTuple):
    """What becomes of an ImportError."""

    catches: bool = False
    # It is caught, and no other error takes its place.
    forgives: bool = False
    # It may not arise, as the import is behind an `if`.
    avoids: bool = False
    # It is caught, and under some condition no other error takes its place.
    may_forgive: bool = False


def _may_raise(node: ast.AST) -> bool:
    is_later = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
    inner = () if is_later else ast.iter_child_nodes(node)
    return isinstance(node, ast.Raise) or any(map(_may_raise, inner))


def _must_raise(body: list[ast.stmt]) -> bool:
    return any(
        isinstance(node, ast.Raise)
        or (isinstance(node, ast.If) and _must_raise(node.body) and _must_raise(node.orelse))
        for node in body
    )


def _handling(node: ast.AST) -> Handling:
    if isinstance(node, ast.If):
        return Handling(avoids=True)
    if isinstance(node, ast.With):
        is_suppressed = any(
            re.search(rf"suppress\(.*({_CAUGHT})", ast.unparse(i)) for i in node.items
        )
        return Handling(is_suppressed, is_suppressed, may_forgive=is_suppressed)
    handlers = node.handlers if isinstance(node, ast.Try) else ()
    kinds = {h: ast.unparse(h.type) if h.type else "Exception" for h in handlers}
    catching = [handler for handler in handlers if re.search(_CAUGHT, kinds[handler])]
    return Handling(
        catches=any(re.search("Import|ModuleNot", kind) for kind in kinds.values()),
        forgives=not all(map(_may_raise, catching)),
        may_forgive=not all(_must_raise(handler.body) for handler in catching),
    )


@functools.lru_cache(maxsize=256)
def _guarded_lines(source: bytes) -> list[tuple[range, Handling]]:
    try:
        nodes = statements(parse(source), nested=True)
    except SyntaxError:
        return []
    guards = (node for node in nodes if isinstance(node, ast.Try | ast.With | ast.If))
    return [(range(g.lineno, (g.body[-1].end_lineno or 0) + 1), _handling(g)) for g in guards]


def handling(file: str, line: int) -> Handling:
    """How the statements around a line of an installed file treat an ImportError."""
    source = Path(file).read_bytes() if Path(file).is_file() else b""
    around = [found for lines, found in _guarded_lines(source) if line in lines]
    return Handling(*map(any, zip(*around, strict=True)))


def module_of(file: str) -> str:
    return re.sub(r"(/__init__)?\.py$", "", file).replace("/", ".")


def main_modules(subject: Subject) -> set[str]:
    """What users import first, where the wheel leaves no doubt."""
    roots = import_roots(subject.files)
    return roots if len(roots) == 1 else roots & {subject.name.replace("-", "_")}


def _imports(subject: Subject, file: str) -> Iterator[Import]:
    """Yield a file's imports. `from a.b import c` gives a, a.b and a.b.c, module or not."""
    try:
        tree = parse((subject.unpacked / file).read_bytes())
    except SyntaxError:
        return
    nodes = list(statements(tree, nested=True))
    guards = (node for node in nodes if isinstance(node, ast.Try | ast.With))
    tried = {s for guard in guards if _handling(guard).may_forgive for s in guard.body}
    for node in nodes:
        if isinstance(node, ast.Import):
            stem = []
        elif isinstance(node, ast.ImportFrom):
            stem = file.split("/")[: -node.level] if node.level else []
            stem += node.module.split(".") if node.module else []
        else:
            continue
        for alias in node.names:
            parts = [*stem, *alias.name.split(".")]
            for depth in range(1, len(parts) + 1):
                yield Import(
                    ".".join(parts[:depth]), file, node.lineno, node in tree.body, node in tried
                )


def mentioning(subject: Subject, word: str) -> Iterator[Import]:
    """The imports of the library's files that may import something named with `word`."""
    pattern = re.compile(rb"\b(import|from)\b[^\n]*%b|import \([^)]*%b" % ((word.encode(),) * 2))
    for file in subject.files:
        is_library = file.endswith(".py") and not TEST_FILE.search(file)
        if is_library and pattern.search((subject.unpacked / file).read_bytes()):
            yield from _imports(subject, file)


def needed(subject: Subject, files: Collection[str]) -> set[str]:
    """Those of these modules' files that the library's other files import, and not just try to."""
    modules = {module_of(file): file for file in files}
    names = "|".join({re.escape(module.rpartition(".")[2]) for module in modules})
    uses = mentioning(subject, f"(?:{names})") if modules else ()
    certain = (use.module for use in uses if not use.is_tried and use.file not in files)
    return {modules[module] for module in certain if module in modules}


def essential(subject: Subject, modules: Iterable[str] = ()) -> dict[str, Import]:
    """The other top-level names certainly imported along with `modules`, or else the main one."""
    pending = list(modules or main_modules(subject))
    files, found = set(subject.files), dict[str, Import]()
    for module in pending:
        stem = module.replace(".", "/")
        for file in files & {f"{stem}.py", f"{stem}/__init__.py"}:
            files.remove(file)
            for statement in (s for s in _imports(subject, file) if s.is_certain):
                name = statement.module.partition(".")[0]
                if name in subject.top_level:
                    pending.append(statement.module)
                else:
                    found.setdefault(name, statement)
    return found
