"""Read a package's repository from its links, and find a release among its tags."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from packaging.version import Version

from canary.project.tags import parse_version

# Links are a stranger's text. This admits no login, port, numeric host, query or escape.
_ADDRESS = re.compile(
    r"(?:(?:git\+)?(?:https?|git|ssh)://(?:git@)?|git@)(?:www\.)?"
    r"(?P<host>(?:[a-z0-9][a-z0-9-]*\.)+[a-z]{2,})[/:](?!\d+/)(?P<path>[\w.~+@/-]+)(?:[?#]\S*)?",
    re.ASCII | re.IGNORECASE,
)
# There, a repository is the first two steps of a path. GitLab nests groups to any depth.
_FLAT_FORGES = ("github.com", "codeberg.org", "bitbucket.org", "git.sr.ht")
_NO_OWNERS = ("sponsors", "orgs", "users", "apps", "marketplace", "topics", "groups")
_FOLDERS = ("tree", "blob", "src")
_PAGES = ("-", *_FOLDERS, "issues", "merge_requests", "releases", "tags", "wikis", "commits")
_SOURCE_LABEL = re.compile(r"source|repo(?!rt)|code(?!.?(of|cov))|\bgit|vcs|scm", re.IGNORECASE)
_FOREIGN_LABEL = re.compile(r"fund|sponsor|donat|conduct", re.IGNORECASE)
_FILLER = re.compile(r"(v|ver|version|r|rel|releases?|tags?|py|python|pypi)*")


@dataclass(frozen=True)
class Repository:
    # An https address, which serves both git and a browser.
    url: str
    # Where in it the link points. In a monorepo, that may be the package's folder.
    folder: str = field(default="", compare=False)

    def commit_link(self, sha: str) -> str:
        page = "commits" if self.url.startswith("https://bitbucket.org/") else "commit"
        return f"{self.url}/{page}/{sha}"


def repository_at(link: str, *, any_host: bool = False) -> Repository | None:
    """Read a link to a repository or to one of its pages. The host must be a known forge."""
    if not (address := _ADDRESS.fullmatch(link.strip())):
        return None
    host, steps = address["host"].lower(), list(filter(None, address["path"].split("/")))
    is_forge = host in _FLAT_FORGES or host.startswith("gitlab.")
    pages = (place for place, step in enumerate(steps) if place >= 2 and step in _PAGES)
    end = 2 if host in _FLAT_FORGES else next(pages, len(steps))
    path, page = "/".join(steps[:end]), [step for step in steps[end:] if step != "-"]
    if not path or ".." in steps or (is_forge and (len(steps) < 2 or steps[0] in _NO_OWNERS)):
        return None
    if not (is_forge or any_host or path.endswith(".git")):
        return None
    folder = "/".join(page[2:]) if page and page[0] in _FOLDERS else ""
    return Repository(f"https://{host}/{path.removesuffix('.git') if is_forge else path}", folder)


def repositories(links: Iterable[tuple[str, str]]) -> list[Repository]:
    """Find the repositories among a package's labelled links, the likeliest first."""
    own = (link for link in links if not _FOREIGN_LABEL.search(link[0]))
    ranked = sorted(
        own, key=lambda link: (not _SOURCE_LABEL.search(link[0]), "home" not in link[0].lower())
    )
    found = (repository_at(url, any_host=bool(_SOURCE_LABEL.search(by))) for by, url in ranked)
    return list(dict.fromkeys(filter(None, found)))


def _words(text: str) -> list[str]:
    return re.findall(r"[a-z0-9]+", text.lower())


def _sureness(prefix: str, package: str) -> int:
    """Rate what precedes the version in a tag. It is 0 for another package's tag."""
    words = _words(package)
    # In a monorepo, acme-core may go by `core`, and its tag may start with its folder's path.
    names = [(3, "".join(words)), *((2, "".join(words[n:])) for n in range(1, len(words)))]
    steps = prefix.split("/")
    endings = ["".join(_words("".join(steps[n:]))) for n in range(len(steps))]
    for rank, name in names:
        if any(re.fullmatch(f"{_FILLER.pattern}{name}{_FILLER.pattern}", e) for e in endings):
            return rank
    return 1 if _FILLER.fullmatch(endings[0]) else 0


def _readings(tag: str, package: str, version: str) -> Iterator[tuple[int, bool]]:
    """Yield how surely a tag names a release, and whether it spells the version alike."""
    for number in re.finditer(r"\d+", tag):
        prefix, rest = tag[: number.start()], tag[number.start() :]
        for spelled in (rest, re.sub(r"(?<=\d)[-_](?=\d)", ".", rest)):
            if parse_version(spelled) == Version(version) and (rank := _sureness(prefix, package)):
                yield rank, spelled == version


def tags_of(package: str, version: str, tags: Iterable[str]) -> list[str]:
    """Find a release's tag: v1.2, 1.2.0, rel_1_2, NAME-1.2, NAME==1.2, NAME/v1.2 and the like.

    One with the package's name beats one without. Several come back if they are equally likely.
    """
    rated = {tag: max(found) for tag in tags if (found := [*_readings(tag, package, version)])}
    return sorted(tag for tag, rating in rated.items() if rating == max(rated.values()))
