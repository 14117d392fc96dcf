"""Starting a smoke script from the README's first example."""

import ast
import doctest
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path

from markdown_it import MarkdownIt

from canary._util.parsing import parse
from canary.project.text import find, read_text

_HEADER = '''\
"""Exercise the installed package before a release, with no keys and no network.

This began as the first example in {readme}. Make it assert what must work.
"""

'''


def _blocks(readme: Path) -> Iterator[str]:
    text = read_text(readme)
    if readme.suffix.lower() == ".rst":
        directive = (
            r"(?m)^ *\.\. (?:code-block|code|sourcecode):: *py\w*\n(?: +:.*\n)*((?:\n| +.*\n?)+)"
        )
        yield from map(textwrap.dedent, re.findall(directive, text))
        return
    for token in MarkdownIt().parse(text):
        if token.type == "fence" and re.match(r"py(thon3?|con)?\b", token.info.strip().lower()):
            yield token.content


def from_readme(folder: Path) -> str | None:
    """The first block that is Python and imports something."""
    names = ("README.md", "README.markdown", "README.rst", "README.txt")
    for readme in filter(None, (find(folder, name) for name in names)):
        for block in _blocks(readme):
            try:
                examples = doctest.DocTestParser().get_examples(block)
                code = "".join(example.source for example in examples) or block
                tree = parse(code)
            except (SyntaxError, ValueError):
                continue
            if any(isinstance(node, ast.Import | ast.ImportFrom) for node in tree.body):
                return _HEADER.format(readme=readme.name) + code.strip() + "\n"
    return None
