"""Requirements files, and lists in their notation."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import VERSION_PATTERN

from canary._util.errors import UsageError
from canary._util.words import without_credentials
from canary.project import workspace
from canary.project.text import find, read_text

UNNAMED = "unnamed-path"
_PATH = re.compile(
    r"(?:file:(?!/))?(?P<place>(?:[./]|[\w.-]+/)[^;\[]*?)\s*(?P<extras>\[.*\])?\s*(?P<marker>;.*)?"
)


def _logical_lines(
    lines: Iterable[str], path: Path, including: tuple[Path, ...] = ()
) -> Iterator[tuple[str, Path]]:
    """Whole lines without comments, also of the files that they include, each with its file."""
    text = re.sub(r"(?m)(^|[^\S\n])#.*$", "", "\n".join(lines))
    for line in map(str.strip, re.sub(r"\\[^\S\n]*(\n|$)", " ", text).splitlines()):
        if not (include := re.fullmatch(r"(?:-r|--requirement)[\s=]*(.+)", line)):
            yield line, path
            continue
        name = include[1].strip("\"'")
        inner = path.parent / name
        inner = inner if inner.exists() else find(path.parent, name) or inner
        if inner.resolve() in including:
            raise UsageError(f"{inner} includes itself. Remove the -r line that leads back to it.")
        yield from lines_of(inner, including)


def lines_of(path: Path, including: tuple[Path, ...] = ()) -> Iterator[tuple[str, Path]]:
    """Yield the logical lines of a requirements file, and of those that it includes."""
    return _logical_lines(read_text(path).splitlines(), path, (*including, path.resolve()))


def read_requirements(path: Path, project: Path) -> Iterator[Requirement]:
    """The requirements in a file and in those that it includes."""
    return (requirement for requirement, _ in read_hashed(path, project))


def read_hashed(path: Path, project: Path) -> Iterator[tuple[Requirement, list[str]]]:
    """As `read_requirements`, each with the values of its --hash options."""
    return _parse(lines_of(path), project)


def parse_requirements(lines: Iterable[str], path: Path, project: Path) -> Iterator[Requirement]:
    """The requirements in `lines` of the file `path`.

    Options are passed over. A path starts at `project`, and gets the name UNNAMED.
    """
    return (requirement for requirement, _ in _parse(_logical_lines(lines, path), project))


def _parse(
    lines: Iterable[tuple[str, Path]], project: Path
) -> Iterator[tuple[Requirement, list[str]]]:
    for line, path in lines:
        hashes = re.findall(r"\s--hash[\s=]+(\S+)", line)
        line = re.sub(r"^(-e|--editable)[\s=]*|\s--\S.*", "", line)
        if not line or line.startswith("-"):
            continue
        try:
            yield Requirement(_standard(line, project)), hashes
        except InvalidRequirement:
            raise UsageError(
                f"{path}: {without_credentials(line)!r} is not a requirement. "
                "Write NAME==VERSION or 'NAME @ URL'."
            ) from None


def expanded(text: str) -> str:
    """Fill in ${NAME} from the environment, as pip and PDM do."""
    return re.sub(r"\$\{(\w+)\}", lambda name: os.environ.get(name[1], name[0]), text)


def _standard(line: str, project: Path) -> str:
    """Translate one of pip's or PDM's own notations into PEP 508."""
    line = line.replace("file:///${PROJECT_ROOT}", project.as_uri())
    line = expanded(line)
    if local := _PATH.fullmatch(line):
        place, extras, marker = local.groups("")
        base = project if (project / place).exists() else workspace.around(project).root
        return f"{UNNAMED}{extras} @ {(base / place).resolve().as_uri()} {marker}"
    if egg := re.fullmatch(r"([\w+]+://\S+?)[#&]egg=([^&\s]+)(&?)(.*)", line):
        return f"{egg[2]} @ {egg[1]}{egg[3] and '#'}{egg[4]}"
    if repository := re.fullmatch(
        r"git\+\w+://[^/]*/(?:[^@#]*/)?([\w.-]+?)(\.git)?/?([@#].*)?", line
    ):
        return f"{repository[1]} @ {line}"
    return f"{UNNAMED} @ {line}" if re.match(r"(file|https?):/", line) else line


def path_of(url: str) -> Path:
    """Where a file: URL points."""
    return Path(url2pathname(urlsplit(url).path))


def local_folder(url: str | None) -> Path | None:
    if url and url.startswith("file:") and (path := path_of(url)).is_dir():
        return path.resolve()
    return None


def exact_version(requirement: Requirement) -> str | None:
    exact = (s.version for s in requirement.specifier if s.operator in ("==", "==="))
    return next((v for v in exact if re.fullmatch(VERSION_PATTERN, v, re.X | re.I)), None)


def is_pinned(requirement: Requirement) -> bool:
    return str(requirement.specifier).startswith("==")


def unpinned(requirement: Requirement) -> Requirement:
    loose = Requirement(str(requirement))
    loose.specifier = SpecifierSet()
    return loose
