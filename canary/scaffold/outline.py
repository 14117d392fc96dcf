"""A workflow as a tree of its lines. A YAML library would lose their comments and spelling."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

_QUOTED = r""""(?:[^"\\]|\\.)*"|'[^']*'"""
_ENTRY = re.compile(rf"""((?:{_QUOTED}|[\w.-]+)):(?: +|$)((?:{_QUOTED}|.)*?)( *(?<= )#.*)?""")
_FLOW_PART = re.compile(rf"{_QUOTED}|.")


@dataclass(frozen=True)
class Node:
    """A key with its value, or an item of a list, whose key is "-"."""

    key: str
    value: str = ""
    children: tuple["Node", ...] = ()
    # The comments above it, and the one at the end of its line.
    above: tuple[str, ...] = ()
    remark: str = ""
    # The value is the children once more, in braces.
    is_inline: bool = False

    def child(self, key: str) -> str:
        return next((node.value for node in self.children if node.key == key), "")


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def _is_filler(line: str) -> bool:
    return line.lstrip()[:1] in ("", "#") or line == "---"


def _is_item(line: str) -> bool:
    return f"{line.lstrip()} ".startswith("- ")


def _flow_parts(text: str) -> list[str]:
    parts, depth = [""], 0
    for sign in _FLOW_PART.findall(text[1:-1]):
        depth += (sign in "{[") - (sign in "}]")
        parts[-1:] = [parts[-1], ""] if sign == "," and not depth else [parts[-1] + sign]
    return [part.strip() for part in parts if part.strip()]


def _node(head: str, body: Sequence[str]) -> Node:
    if _is_item(head):
        inner = [head.replace("-", " ", 1), *body]
        if inner[0].strip() and not _ENTRY.fullmatch(inner[0].strip()):
            return Node("-", "\n".join(line.strip() for line in inner))
        return Node("-", children=_nodes(inner))
    if not (entry := _ENTRY.fullmatch(head.strip())):
        raise ValueError(f"`{head.strip()}` is no key and no item")
    key, value, remark = (part.strip() for part in entry.groups(""))
    if not value:
        return Node(key, children=_nodes(body), remark=remark)
    if body:
        return Node(key, "\n".join([value, textwrap.dedent("\n".join(body))]), remark=remark)
    parts = _flow_parts(value)
    if value.startswith("{") and parts and all(map(_ENTRY.fullmatch, parts)):
        return Node(key, value, _nodes(parts), remark=remark, is_inline=True)
    if value.startswith("[{") and all(part[0] == "{" for part in parts):
        items = (Node("-", children=_nodes(_flow_parts(part))) for part in parts)
        return Node(key, value, tuple(items), remark=remark, is_inline=True)
    return Node(key, value, remark=remark)


def _nodes(lines: Sequence[str]) -> tuple[Node, ...]:
    nodes, above, start = [], [], 0
    while start < len(lines):
        head, end = lines[start], start + 1
        if _is_filler(head):
            above += [head.strip()] * ("#" in head)
        else:
            for place, line in enumerate(lines[end:], start=end):
                depth = _indent(line) - _indent(head)
                # A list may stand in line with its key.
                is_inside = depth > 0 or (not depth and _is_item(line) and not _is_item(head))
                if is_inside and line.strip():
                    end = place + 1
                elif not _is_filler(line):
                    break
            nodes.append(replace(_node(head, lines[start + 1 : end]), above=tuple(above)))
            above = []
        start = end
    # Comments at the end belong to a node without a key.
    return (*nodes, Node("", above=tuple(above))) if above else tuple(nodes)


def parse(text: str) -> tuple[Node, ...]:
    """Read the YAML that workflows are written in, or raise a ValueError."""
    return _nodes([line.rstrip() for line in text.splitlines()])


def lines(nodes: Sequence[Node]) -> Iterator[str]:
    for node in nodes:
        yield from node.above
        first, *rest = node.value.split("\n")
        if not node.is_inline:
            rest += lines(node.children)
        if node.key == "-":
            if node.children:
                while rest[0].startswith("#"):
                    yield rest.pop(0)
                first = rest.pop(0)
            yield f"- {first}"
        elif node.key:
            yield " ".join(filter(None, (f"{node.key}:", first, node.remark)))
        yield from (f"  {line}".rstrip() for line in rest)
