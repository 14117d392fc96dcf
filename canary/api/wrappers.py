"""Whether a decorator leaves the signature of what it decorates in force."""

import ast

from canary.api.syntax import Function, dotted, in_scope, last_name

_ONLY_READING = ("len", "enumerate", "zip", "sorted", "repr", "str", "tuple", "list", "set")


def _forwards(wrapper: Function) -> bool:
    """Say whether it takes any arguments, and passes on exactly those."""
    given = wrapper.args
    if not given.vararg or not given.kwarg or given.kwonlyargs or given.defaults:
        return False
    names = given.vararg.arg, given.kwarg.arg
    own = [argument.arg for argument in (*given.posonlyargs, *given.args)]
    expected, calls = [*own, f"*{names[0]}", f"**{names[1]}"], 0
    for node in ast.walk(wrapper):
        match node:
            case ast.Name(id=name, ctx=ast.Store()) if name in names:
                return False
            case ast.Subscript(value=ast.Name(id=name), ctx=ast.Store() | ast.Del()):
                if name in names:
                    return False
            case ast.Attribute(value=ast.Name(id=name), attr=method) if name in names:
                if method not in ("get", "keys", "values", "items"):
                    return False
            case ast.Call() if last_name(node) not in _ONLY_READING:
                passed = [ast.unparse(argument) for argument in (*node.args, *node.keywords)]
                if passed == expected:
                    calls += 1
                elif any(argument.lstrip("*") in names for argument in passed):
                    return False
    return calls > 0


def _unwrapped(node: ast.expr | None) -> ast.expr | None:
    match node:
        case ast.Call(args=[_, inner]) if last_name(node) == "cast":
            return _unwrapped(inner)
        case ast.Call(args=[inner, _]) if last_name(node) == "update_wrapper":
            return inner
        case ast.Call(func=ast.Call() as maker, args=[inner]) if last_name(maker) == "wraps":
            return inner
    return node


def is_transparent(decorator: Function) -> bool:
    """Say whether it returns the function, a forwarding wrapper, or a decorator that does."""
    first = [argument.arg for argument in (*decorator.args.posonlyargs, *decorator.args.args)][:1]
    # Spares nearly all functions the walk below.
    last = decorator.body[-1]
    if not any(isinstance(statement, Function) for statement in decorator.body) and not (
        isinstance(last, ast.Return) and dotted(last.value) in first
    ):
        return False
    nodes = list(in_scope(decorator))
    rebound = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}

    def is_harmless(result: ast.expr | None) -> bool:
        name = dotted(result.func if isinstance(result, ast.Call) else result)
        if nested := [node for node in nodes if isinstance(node, Function) and node.name == name]:
            return all(_forwards(function) or is_transparent(function) for function in nested)
        return dotted(result) in first and name not in rebound

    results = [_unwrapped(node.value) for node in nodes if isinstance(node, ast.Return)]
    return bool(results) and all(map(is_harmless, results))
