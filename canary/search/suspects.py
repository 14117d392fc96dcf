"""Which packages a failure points at. A wrong guess costs the search time, and nothing else."""

import re
from collections.abc import Iterable

from canary.model.cell import Setup
from canary.model.outcome import Failure

_IMPORT = re.compile(r"(?m)^[ \t]*(?:from|import) +(\w+)([^(\n]*(?:\([^)]*\))?)")


def _named(text: str, installed: Iterable[str]) -> tuple[str, ...]:
    words = {word.replace("_", "-") for word in re.findall(r"\w+", text.lower())}
    return tuple(name for name in installed if name in words)


def source_of(where: str | None, setup: Setup) -> str:
    """Return the text of the project's or the subject's file in which a failure arose."""
    file = (where or "").rpartition(":")[0]
    paths = (home / file for home in (setup.project.folder, setup.subject.unpacked))
    return next((path.read_text("utf-8", "replace") for path in paths if path.is_file()), "")


def suspects(failure: Failure, source: str, installed: Iterable[str]) -> tuple[str, ...]:
    """List those that the error names or that supply a name in it, then its traceback's."""
    names = set(re.findall(r"[A-Za-z_]\w+(?=[.(])", failure.error))
    suppliers = " ".join(
        module
        for module, imported in _IMPORT.findall(source)
        if any(
            name in re.findall(r"\w+", imported) or f"{module}.{name}" in source for name in names
        )
    )
    named = _named(f"{failure.error} {suppliers}", installed)
    return tuple(dict.fromkeys([*named, *failure.packages[:3]]))


def hunches(failure: Failure, source: str, installed: Iterable[str]) -> tuple[str, ...]:
    """List those that the names of the test and its files mention, or that the file imports."""
    place = f"{failure.test} {failure.where}"
    modules = " ".join(module for module, _ in _IMPORT.findall(source))
    return _named(f"{place} {place.replace('_', ' ')} {modules}", installed)
