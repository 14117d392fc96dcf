"""Write a migration guide in Markdown. Whatever came from a package stays text."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence

from markdown_it import MarkdownIt

from canary._util.errors import Obstacle
from canary._util.words import counted, inert
from canary.api import changelog
from canary.api.changes import Delta, How, is_worth_listing
from canary.api.diff import Diff
from canary.packages.distribution import Distribution
from canary.views.markdown import fenced, table


def _code(text: str) -> str:
    return "`" + inert(text).replace("`", "'") + "`"


def _prose(text: str) -> str:
    """Escape text for Markdown, and keep its code spans."""
    parts = re.split(r"`+([^`]+)`+", inert(text))
    return "".join(
        _code(part) if number % 2 else re.sub(r"([\\`*<\[\]&~]|\b_|_\b)", r"\\\1", part)
        for number, part in enumerate(parts)
    )


def _table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Render a table, or nothing if it has no rows."""
    return table(heads, body) if (body := list(rows)) else ""


def _section(title: str, *parts: str) -> str:
    """Render a section, or nothing if its last part is empty."""
    return "\n\n".join((title, *parts)) if parts[-1] else ""


def _joined(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def _of(changes: Iterable[Delta], kind: How) -> list[Delta]:
    return [change for change in changes if change.kind is kind]


def _removed(changes: Iterable[Delta]) -> str:
    def row(change: Delta) -> list[str]:
        also = f"also as {', '.join(map(_code, change.names))}" if change.names else ""
        notes = "; ".join(filter(None, (_prose(change.outcome), also)))
        return [_code(change.path), change.what, notes]

    return _table(("Name", "Kind", "Note"), map(row, _of(changes, How.REMOVED)))


def _moved(changes: Iterable[Delta]) -> str:
    moves = _of(changes, How.MOVED)
    rows = ((_code(c.path), _code(c.to or ""), _prose(c.outcome)) for c in moves)
    return _table(("Old", "New", "Note"), rows)


def _signatures(changes: Iterable[Delta]) -> str:
    def entry(change: Delta) -> str:
        name = change.path.rpartition(".")[2]
        forms = (("old", change.before), ("new", change.after)) if change.before else ()
        lines = (f"  - {label}: {_code(f'{name}{form}')}" for label, form in forms)
        return "\n".join((f"- {_code(change.path)}: {_prose(change.detail)}.", *lines))

    return "\n".join(map(entry, _of(changes, How.SIGNATURE)))


def _details(changes: Iterable[Delta], kind: How, heads: tuple[str, str]) -> str:
    return _table(heads, ((_code(c.path), _prose(c.detail)) for c in _of(changes, kind)))


def _added(changes: Iterable[Delta]) -> str:
    by_home = defaultdict(list)
    for change in _of(changes, How.ADDED):
        home, _, name = change.path.rpartition(".")
        by_home[home].append(f"- {_code(name)}: {_prose(change.detail)}".removesuffix(": "))
    return _joined(*(f"In {_code(h)}:\n\n" + "\n".join(by_home[h]) for h in sorted(by_home)))


def _requirements(diff: Diff) -> str:
    def shown(bound: str | None) -> str:
        return _code(bound) if bound else "none"

    rows = ((_prose(n.name), shown(n.before), shown(n.after)) for n in diff.requirements)
    return _table(("Requirement", "Old", "New"), rows)


def _is_plain(markdown: str) -> bool:
    blocks = MarkdownIt().parse(markdown)
    tokens = (token for block in blocks for token in (block, *(block.children or ())))
    return not any(token.type in ("html_block", "html_inline", "image") for token in tokens)


def _quoted(name: str, text: str) -> str:
    lines = [inert(line) for line in text.expandtabs(4).splitlines()]
    if name.lower().endswith((".md", ".markdown")) and _is_plain("\n".join(lines)):
        return "\n".join(f"> {line}".rstrip() for line in lines)
    return fenced(lines, sys.maxsize)


def _changelog(diff: Diff, new: Distribution) -> str:
    is_markdown = "markdown" in new.metadata.get("description_content_type", "")
    readme = "README.md" if is_markdown else "README", new.metadata.get("description", "")
    try:
        own = new.changelog()
    except Obstacle as error:
        return f"The changelog could not be read: {_prose(str(error))}."
    for name, text in filter(None, (own, readme)):
        if said := changelog.sections(text, diff.old.version, diff.new.version):
            return f"From {_code(name)}:\n\n{_quoted(name, said)}"
    urls = new.metadata.get("project_urls", {}).items()
    links = (url for label, url in urls if re.search("change|release|history|news", label, re.I))
    link = next((f" See <{url}>." for url in links if re.fullmatch(r"https?://[^\s<>]+", url)), "")
    if own:
        return f"{_code(own[0])} has no section for this release.{link}"
    return f"No changelog was found in the release's files.{link}"


def render(diff: Diff, new: Distribution) -> str:
    public = [change for change in diff.changes if change.public]
    private = [c for c in diff.changes if not c.public and is_worth_listing(c)]
    mild = [change for change in public if not change.breaking]
    is_same = diff.old.name == diff.new.name and diff.new.version
    title = f"Migrating from {diff.old} to {diff.new.version if is_same else diff.new}"
    verdict = (
        f"This release has {counted(len(diff.breaks), 'public change')} that can break your code."
        if diff.breaks
        else "No public name or signature changed in a way that breaks callers."
    )
    unread = f"Could not be read, so not compared: {', '.join(map(_code, diff.unread))}."
    action = _joined(
        _section("### Removed", _removed(diff.breaks)),
        _section("### Moved", _moved(diff.breaks)),
        _section("### Changed signatures", _signatures(diff.breaks)),
    )
    inner = _joined(
        _removed(private),
        _moved(private),
        _signatures(change for change in private if change.breaking),
    )
    guide = _joined(
        f"# {_prose(title)}",
        f"{verdict} For changes of behaviour, see [the changelog](#changelog).",
        unread if diff.unread else "",
        _section("## What needs action", action),
        _section("## Python and dependencies", _requirements(diff)),
        _section("## Deprecated", _details(public, How.DEPRECATED, ("Name", "Advice"))),
        _section("## Possibly removed", _removed(mild)),
        _section("## Moved, with public names unchanged", _moved(mild)),
        _section(
            "## Other changes of signature", _details(mild, How.SIGNATURE, ("Name", "Change"))
        ),
        _section("## New", _added(public)),
        _section("## Private names", "These matter only to code that reaches inside.", inner),
        _section("## Changelog", _changelog(diff, new)),
    )
    return guide + "\n"
