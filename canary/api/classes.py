"""The members of a class that no statement of its body defines."""

import ast
from collections import defaultdict

from canary._util.parsing import statements
from canary.api.model import Parameter, Passing
from canary.api.syntax import Function, annotated_class, dotted, head, last_name, strings


def _options(node: ast.expr | None) -> dict[str | None, str]:
    return (
        {k.arg: ast.unparse(k.value) for k in node.keywords} if isinstance(node, ast.Call) else {}
    )


def dataclass_fields(node: ast.ClassDef) -> tuple[Parameter, ...] | None:
    """Return the parameters that a dataclass would get, or None if its options hide them."""
    options = {k: v for decorator in node.decorator_list for k, v in _options(decorator).items()}
    if options.get("init", "True") != "True" or None in options:
        return None
    fields, by_keyword = [], options.get("kw_only", "False")
    for line in node.body:
        if not isinstance(line, ast.AnnAssign) or "ClassVar" in ast.unparse(line.annotation):
            continue
        if last_name(line.annotation) == "KW_ONLY":
            by_keyword = "True"
            continue
        default, own = ast.unparse(line.value) if line.value else None, {}
        if last_name(line.value) == "field":
            own = _options(line.value)
            default = own.get("default", "..." if "default_factory" in own else None)
        if own.get("init") != "False":
            passing = (
                Passing.KEYWORD if own.get("kw_only", by_keyword) == "True" else Passing.EITHER
            )
            fields.append(Parameter(dotted(line.target), passing, default))
    return tuple(fields)


def instance_attributes(cls: ast.ClassDef) -> dict[str, str]:
    """List the slots and what any method sets, each with its class if it only ever has one."""
    assignments = (line for line in cls.body if isinstance(line, ast.Assign))
    slots = (line.value for line in assignments if dotted(line.targets[0]) == "__slots__")
    found = defaultdict(set, {name: set[str]() for value in slots for name in strings(value)})
    for method in (node for node in statements(cls) if isinstance(node, Function)):
        own = [argument.arg for argument in (*method.args.posonlyargs, *method.args.args)][:1]
        for statement in statements(method):
            match statement:
                case ast.AnnAssign(target=target, annotation=annotation):
                    targets: list[ast.expr] = [target]
                    made = annotated_class(annotation)
                case ast.Assign(targets=assigned, value=value):
                    targets, made = [*assigned], head(value) if isinstance(value, ast.Call) else ""
                case _:
                    continue
            for node in (node for target in targets for node in ast.walk(target)):
                is_set = isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
                owner, _, name = dotted(node).rpartition(".") if is_set else ("", "", "")
                if owner in (*own, "self"):
                    found[name].add(made if node in targets else "")
    return {name: classes.pop() if len(classes) == 1 else "" for name, classes in found.items()}
