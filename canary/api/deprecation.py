"""How libraries say that something is deprecated. Each function gives the advice, or None."""

import ast
import re
from collections.abc import Iterable, Iterator, Mapping

from canary.api.syntax import Function, last_name, strings

# Not those for one parameter, such as deprecate_kwarg.
_DECORATOR = re.compile(r"_?(mark_)?deprecated?(_(func|function|method|class|api|property))?", re.I)
_CATEGORY = re.compile(r"Deprecat|FutureWarning|RemovedIn")
_REPLACEMENT = ("alternative", "alternative_import", "replacement", "new_name", "use_instead")


def _text(node: ast.expr, variables: Mapping[str, str] = {}) -> str:
    match node:
        case ast.FormattedValue(value=ast.Name(id=name)) | ast.Name(id=name):
            return variables.get(name, "")
        case ast.Constant(value=str(text)):
            return text
        case ast.JoinedStr(values=parts):
            return "".join(_text(part, variables) or "..." for part in parts)
        case ast.BinOp(left=left, op=ast.Add(), right=right):
            return _text(left, variables) + _text(right, variables)
    return ""


def _advice(call: ast.Call, variables: dict[str, str]) -> str:
    others = [keyword.value for keyword in call.keywords if keyword.arg not in _REPLACEMENT]
    texts = (_text(node, variables) for node in (*call.args, *others))
    prose = max(
        (text for text in texts if not re.fullmatch(r"v?[\d.]*", text)), key=len, default=""
    )
    names = (_text(keyword.value) for keyword in call.keywords if keyword.arg in _REPLACEMENT)
    return " ".join(" ".join([prose, *(f"Use {name}." for name in names if name)]).split())


def by_decorator(decorators: Iterable[ast.expr]) -> str | None:
    for decorator in decorators:
        if _DECORATOR.fullmatch(last_name(decorator)):
            if not isinstance(decorator, ast.Call):
                return ""
            if not any(re.search("arg|param", keyword.arg or "") for keyword in decorator.keywords):
                return _advice(decorator, {})
    return None


def by_warning(body: Iterable[ast.stmt], **variables: str) -> str | None:
    """Return the advice of an unconditional warning. One behind an `if` is for some uses only."""
    for statement in body:
        match statement:
            case ast.Assign(targets=[ast.Name(id=name)], value=value):
                variables[name] = _text(value, variables)
            case ast.Expr(value=ast.Call() as call) if last_name(call) == "warn":
                arguments = (*call.args, *(keyword.value for keyword in call.keywords))
                if any(_CATEGORY.search(last_name(argument)) for argument in arguments):
                    advice = _advice(call, variables)
                    # FutureWarning also announces changes of behaviour.
                    is_future = any(last_name(a) == "FutureWarning" for a in arguments)
                    if not is_future or re.search("deprecat|removed", advice, re.I):
                        return advice
            case ast.If() if any(isinstance(node, ast.Return) for node in ast.walk(statement)):
                break
    return None


def by_getattr(function: Function) -> Iterator[tuple[str, str | None]]:
    """Return the names that a module's `__getattr__` serves in so many words, with their advice."""
    for branch in ast.walk(function):
        match branch:
            case ast.If(test=ast.Compare(ops=[ast.Eq() | ast.In()]) as test, body=body):
                if not isinstance(body[-1], ast.Raise):
                    yield from ((name, by_warning(body, name=name)) for name in strings(test))
