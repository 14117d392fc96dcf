"""What the subject's own files import, read from the wheel without running it."""

import ast
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeGuard

from canary.parsing import parse, statements
from canary.subject import Subject, import_roots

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


def _forgives(node: ast.AST) -> TypeGuard[ast.Try]:
    return isinstance(node, ast.Try) and any(
        (not handler.type or re.search("Import|ModuleNot|Exception", ast.unparse(handler.type)))
        and not any(isinstance(inner, ast.Raise) for inner in ast.walk(handler))
        for handler in node.handlers
    )


def _imports(subject: Subject, file: str) -> Iterator[Import]:
    """For `from a.b import c` these are a, a.b and a.b.c, although c may be no module."""
    try:
        tree = parse((subject.unpacked / file).read_bytes())
    except SyntaxError:
        return
    nodes = list(statements(tree, nested=True))
    tried = {s for node in nodes if _forgives(node) for s in node.body}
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
    modules = {re.sub(r"(/__init__)?\.py$", "", file).replace("/", "."): file for file in files}
    names = "|".join({re.escape(module.rpartition(".")[2]) for module in modules})
    uses = mentioning(subject, f"(?:{names})") if modules else ()
    certain = (use.module for use in uses if not use.is_tried and use.file not in files)
    return {modules[module] for module in certain if module in modules}


def essential(subject: Subject, modules: Iterable[str] = ()) -> dict[str, Import]:
    """The other top-level names certainly imported along with `modules`, or else the main one."""
    roots = import_roots(subject.files)
    main = roots if len(roots) == 1 else roots & {subject.name.replace("-", "_")}
    pending = list(modules or main)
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
