"""The lines that give a noxfile the sessions."""

import ast
import re
import sys

from canary._util.parsing import parse

_SESSIONS = {"canary", "pinned", "matrix", "live", "release"}
_CALL = "from canary.sessions import add_sessions{}\n\nadd_sessions()\n"


def _header(source: str) -> str:
    return f'# /// script\n# dependencies = ["nox", "compat-canary @ {source}"]\n# ///\n'


def new(source: str) -> str:
    return _header(source) + _CALL.format("")


def obstacle(text: str) -> str | None:
    """Why adding the lines could change what the user's noxfile does."""
    try:
        nodes = list(ast.walk(parse(text)))
    except SyntaxError:
        return "it does not compile"
    if re.search(r"(?m)^# /// script", text):
        return "it has a script header of its own"
    names = {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
    names |= set(re.findall(r"""name=["'](\w+)""", text))
    if taken := sorted(names & _SESSIONS):
        return f"it has a session named {taken[0]}"
    modules = [a.name for node in nodes if isinstance(node, ast.Import) for a in node.names]
    modules += [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)]
    # The header makes nox run the file in an environment that has only what it lists.
    if foreign := sorted(
        {m.partition(".")[0] for m in modules} - sys.stdlib_module_names - {"nox"}
    ):
        return f"it imports {foreign[0]}, which the header would have to list"
    if re.search(r"(?m)^if __name__", text):
        return "it runs itself as a script"
    return None


def extended(text: str, source: str) -> str:
    """`text` with the header above it, after any #! line, and the call below."""
    shebang, rest = re.fullmatch(r"(?s)(#![^\n]*\n)?(.*)", text).groups("")  # type: ignore[union-attr]
    call = _CALL.format("  # noqa: E402")
    return f"{shebang}{_header(source)}{rest.rstrip()}\n\n\n{call}"
