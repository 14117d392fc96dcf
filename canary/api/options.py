"""[tool.canary.api]. docs/reference/api.md describes each key."""

from enum import StrEnum
from typing import Any

import msgspec

from canary._util.errors import UsageError
from canary.config.settings import checked_table
from canary.project.project import Project
from canary.project.text import table_at


class Fault(StrEnum):
    """The kinds of finding."""

    SYNTAX = "syntax"
    MISSING = "missing"
    CALL = "call"
    DEPRECATED = "deprecated"
    PRIVATE = "private"
    RULE = "rule"


class Rule(msgspec.Struct, frozen=True, forbid_unknown_fields=True, rename="kebab"):
    message: str
    pattern: str | tuple[str, ...] = ()
    # These two are ast-grep's, for what a pattern cannot say.
    rule: dict[str, Any] = {}
    constraints: dict[str, Any] = {}
    when: str | None = None
    only_scripts: bool = False


class Options(msgspec.Struct, frozen=True, rename="kebab"):
    paths: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    ignore: tuple[Fault, ...] = ()
    private: tuple[str, ...] = ()
    rules: tuple[Rule, ...] = ()


def load(project: Project) -> Options:
    table = table_at(project.pyproject, "tool", "canary", "api")
    checked_table(table, "tool.canary.api", set(Options.__struct_encode_fields__))
    lists = {key: value if isinstance(value, list) else [value] for key, value in table.items()}
    try:
        return msgspec.convert(lists, Options)
    except msgspec.ValidationError as error:
        kinds = f" Choose from: {', '.join(Fault)}." if "$.ignore" in str(error) else ""
        message = str(error).replace("`$.", "`")
        raise UsageError(f"pyproject.toml: [tool.canary.api]: {message}.{kinds}") from None
