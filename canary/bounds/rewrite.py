"""Changing version specifiers in pyproject.toml, and nothing else in it."""

import re
from collections.abc import Sequence
from pathlib import Path

import tomlkit
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from tomlkit.items import String

from canary._util.files import deliver
from canary.model.python import Python
from canary.model.report import Range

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
    extras = project.get("optional-dependencies", {})
    lists: dict[str | None, list[String]] = {None: project.get("dependencies", [])}
    lists |= {canonicalize_name(extra): lines for extra, lines in extras.items()}
    changed = []
    for found in (found for found in ranges if found.suggested is not None):
        # Another extra may have its own reasons for its bounds.
        lines = lists.get(found.extra, [])
        for place, requirement in enumerate(map(Requirement, lines)):
            is_it = canonicalize_name(requirement.name) == found.package
            if is_it and not requirement.url and python.selects(requirement.marker):
                new = _respecified(lines[place], found.suggested or "")
                lines[place] = tomlkit.string(new, literal=lines[place].type.is_literal())
                changed.append(found.package)
    if changed:
        deliver(path, (_BOM * text.startswith(_BOM) + tomlkit.dumps(document)).encode())
    return list(dict.fromkeys(changed))
