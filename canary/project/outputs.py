"""The files that a project's settings have a run write."""

import contextlib
from pathlib import Path

from canary._util.errors import UsageError
from canary.project.text import read_pyproject, table_at

KINDS = ("json", "html", "junit")


def configured(folder: Path) -> dict[str, Path]:
    """Return the files by kind, even if another setting is wrong."""
    with contextlib.suppress(UsageError):
        table = table_at(read_pyproject(folder), "tool", "canary")
        names = {kind: name.strip() for kind in KINDS if isinstance(name := table.get(kind), str)}
        return {kind: folder / name for kind, name in names.items() if name and "\0" not in name}
    return {}
