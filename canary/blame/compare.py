"""A link to the commits between two releases. Its tags are inferred, as no forge is asked."""

import itertools
import re
from collections.abc import Iterator
from urllib.parse import quote, unquote, urlsplit

from packaging.version import Version

from canary.blame.papers import Papers
from canary.blame.repository import Repository, repositories, tags_of
from canary.project.tags import parse_version

_PAGE = r"(?:/-)?/(?:compare|releases/tag|releases/download|tags|tree|blob|src/tag|archive)/"
_TAG = r"[\w.%+@=-]{1,100}"
_PREFIX = r"""["']?((?:[A-Za-z][\w-]{0,60}[-_/@]v?|v)?)"""
_SETTINGS = (
    # As bumpversion, tbump, commitizen, python-semantic-release and versioneer are told.
    rf"^[ \t]*tag[-_](?:name|template|format) *= *{_PREFIX}(?:\$?\{{(?:new_)?|\$)version",
    rf"""^[ \t]*tag_prefix *= *{_PREFIX}["']?\s*$""",
    # The tags that start a workflow, and the command in a guide to releasing.
    rf"^ +tags:\s{{1,40}}(?:- |\[ ?){_PREFIX}(?:\d|\[0-9|(?<=[\w-])\*|\*\.)",
    rf"git tag (?:-[as]+ |\[[^]\n]{{0,40}}\] ){{0,4}}{_PREFIX}(?:\d+\.|<|(?<=[v-])[$X{{])",
)
# Unless told otherwise, these write or expect a v.
_USES_V = re.compile(
    r"^\[(?:tool\.)?(?:bumpversion|(?:poetry|uv)-dynamic-versioning|semantic_release|attribution)\]",
    re.M,
)
_HEADING = re.compile(r"^(?:#+ \[?|\*\*)?(v?)\d+\.\d+", re.M)


def _linked_tags(repository: Repository, papers: Papers) -> Iterator[str]:
    """Yield what may be tags, from the links into the repository."""
    address = re.escape(repository.url.removeprefix("https://"))
    link = re.compile(rf"{address}{_PAGE}(?:refs/tags/)?({_TAG})", re.I)
    urls = (url for _, url in papers.urls)
    texts = (*urls, papers.metadata.get("download_url", ""), papers.metadata.get("description", ""))
    for text in (*texts, *papers.texts.values()):
        for found in link.findall(text):
            for tag in re.split(r"\.{2,3}", unquote(found)):
                yield re.sub(r"(\.tar\.gz|\.zip|\.)$", "", tag)


def _prefixes(package: str, tags: set[str], papers: Papers) -> Iterator[str]:
    """Yield what may come before the version in a tag, from the best evidence first."""
    for setting, text in itertools.product(_SETTINGS, papers.settings):
        yield from (p for p in re.findall(setting, text, re.M) if tags_of(package, "1", [f"{p}1"]))
    # Spellings change over the years, so the newest counts. A bare 1.2 may be a branch.
    parts = filter(None, (re.fullmatch(r"(.*?)(\d+\.\d.*)", tag) for tag in sorted(tags)))
    own = (p for p in parts if parse_version(p[2]) and tags_of(package, p[2], [p[0]]))
    own = (p for p in own if p[2].count(".") > 1 or package in p[1].lower())
    yield from (p[1] for p in sorted(own, key=lambda p: Version(p[2]), reverse=True))
    if any(map(_USES_V.search, papers.settings)):
        yield "v"
    yield from (found[1] for log in papers.logs if (found := _HEADING.search(log)))


def link(package: str, old: str, new: str, papers: Papers) -> str | None:
    if not (repository := next(iter(repositories(papers.urls)), None)):
        return None
    host = urlsplit(repository.url).hostname or ""
    is_gitlab = host.startswith("gitlab.")
    if not is_gitlab and host not in ("github.com", "codeberg.org"):
        return None
    tags = set(_linked_tags(repository, papers))
    prefix = next(_prefixes(package, tags, papers), "")
    ends = (
        next((t for t in tags_of(package, version, tags) if t.endswith(version)), prefix + version)
        for version in (old, new)
    )
    return f"{repository.url}{'/-' * is_gitlab}/compare/{'...'.join(map(quote, ends))}"
