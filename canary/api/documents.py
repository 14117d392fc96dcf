"""Choose the files that a check reads, and say what each is to the project."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import pathspec

from canary._util.errors import UsageError
from canary.packages.distribution import Distribution
from canary.project import snapshot

PAGES = (".md", ".markdown", ".mdx")
_READABLE = (".py", *PAGES)
# Tests misuse an API on purpose, templates are not yet code, and histories show the old API.
_PASSED_OVER = re.compile(
    r"(^|/)(tests?|testdata|test[-_]data|fixtures|_?vendor(ed)?|third[-_]party|node_modules"
    r"|site-packages|templates?|\.[^/]+|[^/]*\{\{[^/]*)/"
    r"|(^|/)(test_[^/]*|[^/]*_tests?|tests?|conftest)\.py$"
    r"|(^|/)((changes|history|news|releases|blog)(/.*)?"
    r"|([^/]*[-_.])?(change[-_]?logs?|release[-_]?notes|migrat(e|ing|ions?)|upgrad(e|ing)"
    r"|whats[-_]?new)([-_./].*)?)\.(md|markdown|mdx)$",
    re.I,
)


@dataclass(frozen=True)
class Document:
    name: str
    content: bytes
    # Part of the subject, as against an example of its use.
    is_source: bool = False
    # The modules beside a script, which Python finds before any installed one.
    neighbours: frozenset[str] = frozenset()

    @property
    def is_page(self) -> bool:
        return self.name.lower().endswith(PAGES)


def _found_in(folder: Path) -> Iterator[Path]:
    for name in snapshot.listing(folder):
        if name.lower().endswith(_READABLE) and not _PASSED_OVER.search(name):
            yield folder / name


def select(project: Path, paths: Iterable[Path], exclude: Iterable[str]) -> list[Path]:
    """List the files to check. One that is named outright is always read."""
    excluded = pathspec.GitIgnoreSpec.from_lines(exclude)
    chosen = []
    for path in paths:
        if path.is_dir():
            found = _found_in(path)
            chosen += [f for f in found if not excluded.match_file(os.path.relpath(f, project))]
        elif not path.is_file():
            raise UsageError(f"{path} does not exist. Name a file or a folder to check.")
        elif path.suffix.lower() not in _READABLE:
            raise UsageError(f"{path} is neither Python (.py) nor Markdown (.md).")
        else:
            chosen.append(path)
    return list(dict.fromkeys(chosen))


def ships(distribution: Distribution, name: str) -> bool:
    parts = name.split("/")
    tails = ("/".join(parts[start:]) for start in range(len(parts)))
    return name.endswith(".py") and any(tail in distribution.files for tail in tails)


def read(path: Path, project: Path, subject: Distribution | None) -> Document:
    is_source = subject is not None and ships(subject, path.as_posix())
    is_script = path.suffix == ".py" and not path.with_name("__init__.py").exists()
    beside = path.parent.glob("*.py") if is_script and not is_source else ()
    name = path.relative_to(project) if path.is_relative_to(project) else path
    return Document(
        name.as_posix(), path.read_bytes(), is_source, frozenset(file.stem for file in beside)
    )


def readme(subject: Distribution) -> list[Document]:
    """Return the page that the index shows for a release."""
    if "markdown" not in subject.metadata.get("description_content_type", ""):
        return []
    return [Document(f"{subject.name}/README.md", subject.metadata.get("description", "").encode())]


def shipped(subject: Distribution, exclude: Iterable[str]) -> list[Document]:
    """Return what a published subject brings along."""
    excluded = pathspec.GitIgnoreSpec.from_lines(exclude)
    files = (f for f in subject.files if f.endswith(".py") and not _PASSED_OVER.search(f))
    documents = [Document(file, subject.read(file) or b"", is_source=True) for file in files]
    return [d for d in (*documents, *readme(subject)) if not excluded.match_file(d.name)]
