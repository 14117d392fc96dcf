"""A project's own rules: structural patterns for what no signature shows."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ast_grep_py import SgNode, SgRoot
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from canary._util.errors import UsageError
from canary.api.options import Fault, Rule
from canary.api.uses import Misuse
from canary.config.values import requirement


def _patterns(rule: Rule) -> tuple[str, ...]:
    return (rule.pattern,) if isinstance(rule.pattern, str) else rule.pattern


def _matches(root: SgNode, rule: Rule) -> list[SgNode]:
    patterns = [{"any": [{"pattern": pattern} for pattern in _patterns(rule)]}]
    parts = [*(patterns if rule.pattern else []), *([rule.rule] if rule.rule else [])]
    config: Any = {"rule": {"all": parts}, "constraints": rule.constraints}
    return root.find_all(config)


def validate(rules: Iterable[Rule]) -> None:
    """Refuse a rule that can match nothing, as it would pass for ever."""
    for number, rule in enumerate(rules, start=1):
        try:
            if not (rule.pattern or rule.rule) or not rule.message.strip():
                raise ValueError("it needs a message, and a pattern or a rule")
            for pattern in _patterns(rule):
                # A decorator is whole only with what it decorates.
                code = pattern.replace("$", "_") + "\ndef f(): pass" * pattern.startswith("@")
                root = SgRoot(code, "python").root()
                if root.find(kind="ERROR") or not pattern.strip():
                    raise ValueError(f"the pattern {pattern!r} is not Python")
            if rule.when is not None:
                requirement(rule.when)
            _matches(SgRoot("", "python").root(), rule)
        except Exception as error:  # ast-grep raises no narrower type.
            cause = " ".join(str(error).partition("Stack backtrace")[0].split())
            raise UsageError(
                f"pyproject.toml: rule {number} in [tool.canary.api]: {cause}"
            ) from None


def in_force(rules: Iterable[Rule], versions: Mapping[str, str]) -> list[Rule]:
    def holds(condition: Requirement) -> bool:
        version = versions.get(canonicalize_name(condition.name))
        return version is not None and (
            not version or condition.specifier.contains(version, prereleases=True)
        )

    return [rule for rule in rules if rule.when is None or holds(Requirement(rule.when))]


def breaches(rules: list[Rule], code: str, *, is_script: bool) -> Iterator[Misuse]:
    if not rules:
        return
    root = SgRoot(code, "python").root()
    for rule in rules:
        for node in _matches(root, rule) if is_script or not rule.only_scripts else ():
            span = node.range()
            yield Misuse(Fault.RULE, rule.message, (span.start.line + 1, span.end.line + 1))
