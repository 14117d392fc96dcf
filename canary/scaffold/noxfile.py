"""The lines that give a noxfile the sessions."""

import ast
import re
import sys

from canary._util.parsing import parse

_SESSIONS = {"canary", "pinned", "matrix", "live", "release"}
_CALL = "from canary.sessions import add_sessions\n\nadd_sessions()\n"
# The user's own sessions have to run where the tool cannot, as on an older Python.
_MARKER = " ; python_version >= '3.11'"
_OPTIONAL_CALL = """\
try:
    from canary.sessions import add_sessions
except ModuleNotFoundError:  # compat-canary needs Python 3.11.
    pass
else:
    add_sessions()
"""
# What release 0.1.0 added to a noxfile of the user's.
_FIRST_CALL = "from canary.sessions import add_sessions  # noqa: E402\n\nadd_sessions()\n"
_REQUIREMENT = re.compile(r"""(?m)^(#.*["']compat-canary *@ *)[^\s"']+""")


def _dependencies(source: str) -> str:
    return f'# dependencies = ["nox", "compat-canary @ {source}"]\n'


def new(source: str) -> str:
    return f'# /// script\n# requires-python = ">=3.11"\n{_dependencies(source)}# ///\n{_CALL}'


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
    header = f"# /// script\n{_dependencies(source + _MARKER)}# ///\n"
    return f"{shebang}{header}{rest.rstrip()}\n\n\n{_OPTIONAL_CALL}"


def upgraded(text: str, source: str) -> str:
    """`text` with another source in its header."""
    if _FIRST_CALL in text:
        text, source = text.replace(_FIRST_CALL, _OPTIONAL_CALL), source + _MARKER
    return _REQUIREMENT.sub(lambda found: found[1] + source, text)
