"""Carry a user's edits from the workflow that `init` wrote over to the one that it writes now.

It goes key by key and step by step. Of the earlier text it needs only `marks`, which are digests.
"""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator, Sequence, Set
from dataclasses import replace

from canary.scaffold import outline
from canary.scaffold.outline import Node

Place = tuple[str, ...]
_COMMAND = re.compile(r"\b(?:canary|release|attestations) (?!install)([a-z]+)")
# Where both sides have changed these, the user's value still works.
_THE_USERS = ("tags", "uses", "timeout-minutes", "python", "name", "group")


def _mark(*parts: str) -> str:
    # A formatter's quotes and spaces are no edit.
    text = re.sub(r"""[\s"']""", "", "\0".join(parts))
    return hashlib.sha256(text.encode()).hexdigest()[:6]


def _named(nodes: Sequence[Node]) -> dict[str, Node]:
    """Name each node so that an edit leaves the name alone: a step by what it uses or runs."""
    named, seen = {}, Counter[str]()
    for node in nodes:
        name = node.key.strip("\"'")
        if name == "-":
            command = _COMMAND.search(script := node.child("run"))
            purpose = command[1] if command else " ".join(script.lstrip("|>-").split()[:2])
            name = node.child("id") or node.child("uses").partition("@")[0] or purpose or "item"
            name = f"step {name}" if node.children else node.value
            name += " id" * bool(node.child("id"))
        seen[name] += 1
        named[name if seen[name] == 1 else f"{name} {seen[name]}"] = node
    return named


def _value(node: Node) -> str:
    return "" if node.children else node.value


def _marks(nodes: Sequence[Node], above: Place) -> Iterator[str]:
    for name, node in _named(nodes).items():
        place = (*above, name)
        yield from (_mark(*place), _mark(*place, "=", _value(node)))
        yield from map(_mark, (*node.above, node.remark))
        yield from _marks(node.children, place)


def marks(text: str) -> set[str]:
    return set(_marks(outline.parse(text), ()))


class _Merge:
    def __init__(self, written: Set[str]) -> None:
        self._written = written
        self.lost: list[str] = []

    def _was_written(self, node: Node, place: Place) -> bool:
        return _mark(*place, "=", _value(node)) in self._written

    def _lose(self, node: Node, place: Place) -> None:
        """Note the edits in a node that has no place any more."""
        if not self._was_written(node, place):
            where = " > ".join(place[:-1]) or "the top"
            self.lost.append("\n  ".join([f"in {where}:", *outline.lines([node])]))
            return
        for name, child in _named(node.children).items():
            self._lose(child, (*place, name))

    def _node(self, yours: Node, new: Node, place: Place) -> Node:
        merged = new
        if yours.children and new.children:
            children = self.nodes(yours.children, new.children, place)
            if children != new.children:
                merged = replace(new, value="", children=children, is_inline=False)
        elif not self._was_written(yours, place) and _mark(_value(yours)) != _mark(_value(new)):
            is_added = _mark(*place) not in self._written
            if is_added or self._was_written(new, place) or new.key in _THE_USERS:
                merged = replace(yours, above=new.above)
            else:
                self._lose(yours, place)
        else:
            for name, child in _named(yours.children).items():
                self._lose(child, (*place, name))
        own = (line for line in yours.above if _mark(line) not in self._written)
        above = tuple(dict.fromkeys((*own, *merged.above)))
        return replace(merged, above=above, remark=self._remark(yours, new))

    def _remark(self, yours: Node, new: Node) -> str:
        if not yours.remark or _mark(yours.remark) in self._written:
            return new.remark
        # After `uses` it names the version. Others may be what a file is known by.
        is_whole = new.key == "uses" or new.remark in yours.remark
        return yours.remark if is_whole else f"{yours.remark} {new.remark}"

    def nodes(self, yours: Sequence[Node], new: Sequence[Node], above: Place) -> tuple[Node, ...]:
        theirs, merged = _named(yours), []
        for name, node in _named(new).items():
            if name in theirs:
                merged.append((name, self._node(theirs[name], node, (*above, name))))
            elif _mark(*above, name) not in self._written:  # Or else the user has deleted it.
                merged.append((name, node))
        kept, order = dict(merged), list(theirs)
        for position, (name, node) in enumerate(theirs.items()):
            place = (*above, name)
            if name in kept:
                continue
            is_added = _mark(*place) not in self._written
            if is_added or not (node.children or self._was_written(node, place)):
                # It goes before what it stood before, as a step prepares for the next.
                later = [n for n, (other, _) in enumerate(merged) if other in order[position:]]
                merged.insert(min(later, default=len(merged)), (name, node))
            else:
                self._lose(node, place)
        return tuple(node for _, node in merged)


def merge(written: Set[str], yours: str, new: str) -> tuple[str, list[str]]:
    """Return `new` with the edits in `yours`, and those edits that have no place in it."""
    if marks(new) == written:
        return yours, []
    merging = _Merge(written)
    nodes = merging.nodes(outline.parse(yours), outline.parse(new), ())
    return "".join(f"{line}\n" for line in outline.lines(nodes)), merging.lost
