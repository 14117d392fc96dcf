"""Requirements files, and the requirements of a project's tests."""

import os
import re
from collections.abc import Container, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from dependency_groups import DependencyGroupResolver
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from canary.errors import UsageError, suggest
from canary.project.text import read_text, table_at

UNNAMED = "unnamed-path"
_TEST_NAMES = ("test", "tests", "testing")
_TEST_FILES = (
    *(f"requirements{sign}{name}.txt" for name in _TEST_NAMES for sign in "-_/"),
    *(f"{name}{sign}requirements.txt" for name in _TEST_NAMES for sign in "-_/"),
)


def read_requirements(
    path: Path, project: Path, _including: tuple[Path, ...] = ()
) -> Iterator[Requirement]:
    """The requirements in a file and in those that it includes.

    Options are passed over. A path starts at `project`, and gets the name UNNAMED.
    """
    if path.resolve() in _including:
        raise UsageError(f"{path} includes itself. Remove the -r line that leads back to it.")
    text = re.sub(r"(?m)(^|[^\S\n])#.*$", "", read_text(path))
    for line in map(str.strip, re.sub(r"\\[^\S\n]*\n", " ", text).splitlines()):
        if include := re.fullmatch(r"(?:-r|--requirement)[\s=]*(.+)", line):
            inner = path.parent / include[1].strip("\"'")
            yield from read_requirements(inner, project, (*_including, path.resolve()))
            continue
        line = re.sub(r"^(-e|--editable)[\s=]*|\s--\S.*", "", line)
        if not line or line.startswith("-"):
            continue
        if local := re.fullmatch(r"(?:file:(?!/))?([./][^;\[]*?)\s*(\[.*\])?\s*(;.*)?", line):
            place, extras, marker = local.groups("")
            line = f"{UNNAMED}{extras} @ {(project / place).resolve().as_uri()} {marker}"
        try:
            yield Requirement(re.sub(r"\$\{(\w+)\}", lambda m: os.environ.get(m[1], m[0]), line))
        except InvalidRequirement:
            raise UsageError(
                f"{path}: {line!r} is not a requirement. Write NAME==VERSION or 'NAME @ URL'."
            ) from None


def local_folder(url: str | None) -> Path | None:
    if (
        url
        and url.startswith("file:")
        and (path := Path(url2pathname(urlsplit(url).path))).is_dir()
    ):
        return path.resolve()
    return None


def unpinned(line: str, names: Container[str]) -> str:
    requirement = Requirement(line)
    if canonicalize_name(requirement.name) in names and str(requirement.specifier).startswith("=="):
        requirement.specifier = SpecifierSet()
    return str(requirement)


def _in_groups(groups: dict[str, Any], names: tuple[str, ...]) -> tuple[str, ...]:
    try:
        resolver = DependencyGroupResolver(groups)
        return tuple(str(found) for name in names for found in resolver.resolve(name))
    except (LookupError, TypeError, ValueError) as error:
        raise UsageError(f"pyproject.toml: [dependency-groups]: {error}") from None


def for_tests(
    folder: Path,
    pyproject: dict[str, Any],
    chosen_groups: tuple[str, ...] | None,
    subject: str,
    subject_extras: tuple[str, ...],
) -> tuple[str, ...]:
    """The chosen dependency groups, or else the first of the usual places that exists."""
    groups = table_at(pyproject, "dependency-groups")
    known = set(map(canonicalize_name, groups))
    if chosen_groups is not None:
        for name in set(chosen_groups) - known:
            raise UsageError(f"groups: no dependency group {name!r}. {suggest(name, known)}")
        return _in_groups(groups, chosen_groups)
    for place in (*_TEST_NAMES, *_TEST_FILES, "dev"):
        if place in known:
            return _in_groups(groups, (place,))
        if place in subject_extras:
            return (f"{subject}[{place}]",)
        if place in _TEST_FILES and (folder / place).is_file():
            return tuple(map(str, read_requirements(folder / place, folder)))
    return ()
