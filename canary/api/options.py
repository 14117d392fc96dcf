"""Load [tool.canary.api]. docs/reference/api.md describes each key."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import msgspec

from canary.config import tables, values
from canary.config.tables import setting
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


def _rules(value: object) -> tuple[Rule, ...]:
    try:
        return msgspec.convert(values.listed(value), tuple[Rule, ...])
    except msgspec.ValidationError as error:
        raise ValueError(str(error).replace("`$", "`rules")) from None


def _fault(value: object) -> Fault:
    return Fault(values.one_of(*Fault)(value))


@dataclass(frozen=True)
class ApiSettings:
    paths: tuple[str, ...] = setting(values.each(values.text), ())
    exclude: tuple[str, ...] = setting(lambda v: tuple(map(values.text, values.listed(v))), ())
    ignore: tuple[Fault, ...] = setting(values.each(_fault), ())
    private: tuple[str, ...] = setting(values.each(values.text), ())
    rules: tuple[Rule, ...] = setting(_rules, ())


def load(project: Project) -> ApiSettings:
    table = table_at(project.pyproject, "tool", "canary", "api")
    return ApiSettings(**tables.read(ApiSettings, table, "tool.canary.api"))
