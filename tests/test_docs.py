"""The manual's relative links lead somewhere, and the README leads to every page."""

import re
from collections import Counter
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

pytestmark = pytest.mark.pure

ROOT = Path(__file__).resolve().parents[1]
DOCS = sorted((ROOT / "docs").rglob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md", *DOCS]


def parsed(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def links(page):
    """The file and the anchor of each relative link or image."""
    for token in (child for block in parsed(page) for child in block.children or ()):
        if token.type in ("link_open", "image"):
            url = urlsplit(token.attrGet("href") or token.attrGet("src"))
            if not (url.scheme or url.netloc):
                file = (page.parent / unquote(url.path)).resolve() if url.path else page
                yield file, unquote(url.fragment)


def anchors(page):
    """Those that GitHub gives the headings."""
    tokens, seen = parsed(page), Counter()
    for number, token in enumerate(tokens):
        if token.type == "heading_open":
            title = "".join(child.content for child in tokens[number + 1].children)
            anchor = re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
            yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
            seen[anchor] += 1


def resolves(file, anchor):
    return file.exists() and (not anchor or file.suffix != ".md" or anchor in anchors(file))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_every_relative_link_resolves(page):
    assert [link for link in links(page) if not resolves(*link)] == []


def test_the_readme_leads_to_every_page():
    assert set(DOCS) - {file for file, _ in links(ROOT / "README.md")} == set()
