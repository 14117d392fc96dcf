"""A changelog as its entries: list items, table rows and paragraphs, without their markup."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from canary.api.changelog import RULE

_LONGEST = 2000
_BULLET = re.compile(r"\s*(?:[-*+•]|\d{1,2}[.)])\s+")
_BORDER = re.compile(r"\s*(?:=+(?: +=+)+|[|+][-=+|: ]+)\s*")
_MARKUP = (
    (r"\s*:(?:pr|pull|issue|gh\w*|user|ticket|bug):`[^`]*`,?", ""),
    (r"`([^`<]*?)\s*<[^`>]*>`_+", r"\1"),
    (r"(?::[\w-]+)+:`([^`<]*?)\s*<[^`>]*>`", r"`\1`"),
    (r"(?::[\w-]+)+:`[~!]?\.?", "`"),
    (r"!?\[([^\[\]]*)\]\([^()]*\)", r"\1"),
    (r"<?https?://\S+(?: --)?", ""),
    (r"``+", "`"),
    (r"\*\*(?=\S)([^*]+)\*\*", r"\1"),
    (r"\s+\(\s*\)", ""),
)


@dataclass(frozen=True)
class Entry:
    text: str
    # What introduces it: the item above it, the line before its list, or its table's head.
    lead: str = ""
    heading: str = ""


def _plain(lines: list[str]) -> str:
    text = " ".join(" ".join(lines)[:_LONGEST].split())
    for markup, replacement in _MARKUP:
        text = re.sub(markup, replacement, text)
    return text.strip()


def _blocks(text: str) -> Iterator[tuple[str, int, list[str]]]:
    """Yield the kind, the indentation and the lines of each. Code is left out."""
    block: tuple[str, int, list[str]] | None = None
    is_code = is_table = False
    lines = (line[:_LONGEST].expandtabs() for line in text.splitlines())
    for line, below in itertools.pairwise([*lines, ""]):
        content, indent = line.strip(), len(line) - len(line.lstrip())
        is_code ^= content.startswith("```")
        is_table = bool(content) and (is_table or bool(_BORDER.fullmatch(line)))
        new = None
        is_line = RULE.fullmatch(content) or _BORDER.fullmatch(line)
        if is_code or is_line or not content or content.startswith(("```", ".. ")):
            pass
        elif is_table or content.startswith("|"):
            columns = re.split(r" *\| *| {2,}|(?<=``) (?=:|``)", content.strip("| "))
            new = "row", indent, [" | ".join(columns)]
        elif re.match(r"#+ ", line) or (RULE.fullmatch(below) and not indent):
            new = "heading", indent, [content.lstrip("# ")]
        elif bullet := _BULLET.match(line):
            new = "item", indent, [line[bullet.end() :]]
        elif block and block[0] in ("item", "paragraph"):
            block[2].append(content)
            continue
        else:
            new = "paragraph", indent, [content]
        if block:
            yield block
        block = new
    if block:
        yield block


def entries(text: str) -> Iterator[Entry]:
    heading = head = ""
    # What the next block may belong to, each with the least indentation that does.
    above: list[tuple[int, str]] = []
    for kind, indent, lines in _blocks(text):
        plain = _plain(lines)
        head = (head or plain) if kind == "row" else ""
        if kind == "heading":
            heading, above = plain, []
            continue
        depth = 2 * indent + (kind != "paragraph")
        above = [(least, lead) for least, lead in above if least <= depth]
        yield Entry(plain, head or (above[-1][1] if above else ""), heading)
        if kind == "item" or plain.endswith(":"):
            above.append((depth + 1, plain))
