"""Changing version specifiers in pyproject.toml, and nothing else in it."""

import re
from collections.abc import Sequence
from pathlib import Path

import tomlkit
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from tomlkit.items import String

from canary.files import deliver
from canary.report import Range
from canary.resolve.pythons import Python

_BOM = "\ufeff"
_SPECIFIER = re.compile(r"(\s*[\w.-]+(?:\s*\[.*?\])?)(\s*\(?\s*)([^;()]*?)(\s*\)?\s*(?:;.*)?)")


def _respecified(line: str, specifier: str) -> str:
    parts = _SPECIFIER.fullmatch(line)
    assert parts, "the line was read as a requirement"
    name, before, old, after = parts.groups()
    if not specifier:
        return name + after.replace(")", "", "(" in before)
    if re.search(r"[<>=] ", old):
        specifier = re.sub(r"(?<=[<>=])(?=\d)", " ", specifier)
    return name + before + specifier.replace(",", ", " if ", " in old else ",") + after


def rewrite(path: Path, ranges: Sequence[Range], python: Python) -> list[str]:
    """Declare the suggested specifiers. The result names the packages that were changed."""
    text = path.read_bytes().decode()
    document = tomlkit.parse(text.removeprefix(_BOM))
    project = document.get("project", {})
    optional = project.get("optional-dependencies", {})
    changed = []
    for found in (found for found in ranges if found.suggested is not None):

        def lines_in(
            lines: list[String], name: str = found.package
        ) -> list[tuple[list[String], int]]:
            parsed = enumerate(map(Requirement, lines))
            return [
                (lines, place)
                for place, requirement in parsed
                if canonicalize_name(requirement.name) == name
                and not requirement.url
                and python.selects(requirement.marker)
            ]

        in_extras = [line for lines in optional.values() for line in lines_in(lines)]
        # A bound in the main list holds for the extras too.
        for lines, place in lines_in(project.get("dependencies", [])) or in_extras:
            new = _respecified(lines[place], found.suggested or "")
            lines[place] = tomlkit.string(new, literal=lines[place].type.is_literal())
            changed.append(found.package)
    if changed:
        deliver(path, (_BOM * text.startswith(_BOM) + tomlkit.dumps(document)).encode())
    return list(dict.fromkeys(changed))
