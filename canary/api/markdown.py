"""The Python blocks of a Markdown page, and which of them are meant to compile."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

from markdown_it import MarkdownIt

from canary.api.syntax import parse

# Without these rules, fences count inside indented tabs, admonitions and HTML too.
_PARSER = MarkdownIt().disable(["code", "html_block", "inline"])
_PYTHON = re.compile(
    r"(\{[\w-]+\}\s*|\{\s*\.?)?(i?python3?|py3?|pycon|python-repl)(?![\w+-])", re.I
)
_PROMPT = re.compile(r"\s*(>>>|\.\.\.)( |$)")
_SKIP = re.compile(r"<!--\s*canary:\s*ignore\b")
# A heading, a caption or a comment that shows what not to write.
COUNTEREXAMPLE = re.compile(
    r"\W*(❌|(before|old|previously|wrong|bad|incorrect|don't|do not do this|deprecated|legacy"
    r"|instead of)( (way|api|style|code|usage|syntax|this|do this))?[*_\"\s]*([:(!,-]|v?\d|$))",
    re.I,
)
_MAGIC = re.compile(r"(?m)^(\s*)(?:[%!][a-z].*|--8<--.*|\{[!*].*[!*]\})$")
_PLACEHOLDER = re.compile(r"\.\.\.|…|<[A-Za-z][^<>\n]*>|\{\{|\{%|\$\{?\w|^(In|Out) ?\[|^[+-]", re.M)
_STATEMENT = re.compile(
    r"\s*((import|def|class|async|with|return|print)\s|from \S+ import|(if|for|while|elif)\s"
    r"|@\w|[\w.]+(, *\w+)* *=[^=]|(await )?[\w.]+\()"
)
# What an excerpt may have been cut out of.
_SURROUNDINGS = (
    *("{{{}\n}}", "f({}\n)", "(_\n{}\n)", "def {}: pass", "{}: pass", "{}\ndef f(): pass"),
    *("if _: pass\n{}", "try: pass\n{}", "{}\nfinally: pass"),
)


@dataclass(frozen=True)
class Block:
    code: str
    # The page's lines before it.
    offset: int


def _session(text: str) -> str:
    """Return what was typed at the prompts, on the same lines, but for what is shown to raise."""
    lines: list[str] = []
    start, is_typing = 0, False
    for line in text.split("\n"):
        prompt = _PROMPT.match(line)
        is_typing = bool(prompt and (prompt[1] == ">>>" or is_typing))
        if prompt and prompt[1] == ">>>" and not line[prompt.end() :].startswith(" "):
            start = len(lines)
        if re.match(r"\s*(Traceback \(|[\w.]*(Error|Exception)\b)", line):
            lines[start:] = [""] * (len(lines) - start)
        lines.append(line[prompt.end() :] if prompt and is_typing else "")
    return "\n".join(lines)


def blocks(page: str) -> Iterator[Block]:
    lines = page.split("\n")
    comments = [
        range(page.count("\n", 0, found.start()), page.count("\n", 0, found.end()))
        for found in re.finditer(r"(?ms)^<!--.*?-->", page)
    ]
    for token in _PARSER.parse(page):
        if token.type != "fence" or not token.map:
            continue
        start, code, language = token.map[0], textwrap.dedent(token.content), token.info.strip()
        is_session = bool(re.search(r"(?m)^>>> ", code))
        caption = next((line for line in reversed(lines[:start]) if line.strip()), "")
        is_python = _PYTHON.match(language) or (code.startswith(">>> ") and not language)
        is_excluded = _SKIP.search(caption) or COUNTEREXAMPLE.match(caption)
        if is_python and not is_excluded and not any(start in comment for comment in comments):
            code = _session(code) if is_session else _MAGIC.sub(r"\1pass", code)
            yield Block(code, start + 1)


def _parses(code: str) -> bool:
    try:
        parse(code)
    except SyntaxError:
        return False
    return True


def is_fragment(code: str, error: SyntaxError) -> bool:
    """Say whether a block that does not compile is an excerpt, a sketch or output."""
    lines = code.split("\n")
    written = [line for line in lines if line.strip() and not line.lstrip().startswith("#")]
    at_fault = lines[min(error.lineno or 1, len(lines)) - 1]
    bare = re.sub(r"""(["'])(?:(?!\1).)*\1|#.*""", '""', code)
    if not written or _PLACEHOLDER.search(bare) or written[0].startswith((" ", "\t")):
        return True
    if "expected an indented block" in error.msg:
        # A body that is left out, or that is only a comment, as against one that is not indented.
        before = [line for line in lines[: (error.lineno or 1) - 1] if line.strip()]
        return at_fault.rstrip().endswith(":") or "#" in at_fault + "".join(before[-1:])
    if any(_parses(surrounding.format(code.rstrip())) for surrounding in _SURROUNDINGS):
        return True
    is_inside = at_fault.startswith((" ", ")", "]", "}"))
    # The line that the faulty statement starts on tells code from the output that follows it.
    starts = [line for line in lines[: error.lineno] if re.match(r"[^\s#)\]}]", line)]
    statement = starts[-1] if is_inside and starts else at_fault
    return not (_STATEMENT.match(written[0]) and _STATEMENT.match(statement))
