"""What a release says about itself, read from its files without building or running them."""

import contextlib
import re
from dataclasses import dataclass
from pathlib import Path

from packaging.metadata import RawMetadata, parse_email
from packaging.version import Version

from canary._util import cache
from canary._util.errors import Trouble
from canary.api import changelog
from canary.api.downloads import download
from canary.packages.distribution import MB, from_wheel
from canary.resolve.releases import File, Release, Releases

LARGEST_DOWNLOAD = 64 * MB
# One file for each release, as docs/releasenotes/2.0.rst or doc/whatsnew/v2.0.rst.
_NOTES = re.compile(
    r"(?=.*(?:release|change|news|whats[-_]?new|history))"
    r"(?:docs?|release[\w-]*|change[\w-]*|news)/(?:[\w-]+/){0,3}([^/]*\d[^/]*)\.(?:md|rst|txt)",
    re.I,
)
_SETTINGS = re.compile(
    r"pyproject\.toml|setup\.cfg|\.bumpversion\.(cfg|toml)|tbump\.toml|\.cz\.toml"
    r"|makefile|\.github/workflows/[^/]+|(docs?/(\w+/)?)?(\w+_)?releas(e[\w-]*|ing)\.(md|rst)",
    re.I,
)
_CHANGELOG_HEADING = re.compile(
    r"^[#* ]*(?:change ?log|changes|(?:release |version )?history|release (?:notes|information)"
    r"|what's new|news)\b.{0,30}$",
    re.I | re.M,
)


@dataclass(frozen=True)
class Papers:
    metadata: RawMetadata
    # By their paths in the sdist.
    texts: dict[str, str]

    @property
    def urls(self) -> list[tuple[str, str]]:
        home = ("Home", self.metadata.get("home_page", ""))
        return [*self.metadata.get("project_urls", {}).items(), home]

    @property
    def settings(self) -> list[str]:
        """The files that configure or describe how it is released."""
        return [text for path, text in self.texts.items() if _SETTINGS.fullmatch(path)]

    @property
    def logs(self) -> list[str]:
        """The changelogs, with one that is part of the long description."""
        logs = [text for path, text in self.texts.items() if changelog.NAME.fullmatch(path)]
        description = self.metadata.get("description", "")
        heading = _CHANGELOG_HEADING.search(description)
        return [*logs, description[heading.start() :]] if heading else logs

    def changes(self, old: Version, new: Version) -> list[str]:
        """Return what is said of the releases after `old`, up to `new`."""
        notes = [text for path, text in self.texts.items() if _is_about(path, old, new)]
        return [*notes, *(changelog.sections(log, str(old), str(new)) for log in self.logs)]


def _is_about(path: str, old: Version, new: Version) -> bool:
    found = _NOTES.fullmatch(path)
    version = changelog.version_in(found[1].replace("_", " ")) if found else None
    return version is not None and old < version <= new


def _of_sdist(path: Path, old: Version, new: Version) -> Papers:
    def is_wanted(name: str) -> bool:
        is_named = changelog.NAME.fullmatch(name) or _SETTINGS.fullmatch(name)
        return bool(is_named) or name == "PKG-INFO" or _is_about(name, old, new)

    files = changelog.files_in_sdist(path, is_wanted)
    metadata = parse_email(files.pop("PKG-INFO", b""))[0]
    return Papers(metadata, {n: c.decode("utf-8-sig", errors="replace") for n, c in files.items()})


def papers_of(releases: Releases, release: Release, since: Version) -> Papers:
    """Read the sdist. Failing that, a wheel has at least the links and the long description."""

    def fetched(file: File) -> Path:
        return download(releases, file, cache.location(), LARGEST_DOWNLOAD)

    if sdist := next((file for file in release.files if file.filename.endswith(".tar.gz")), None):
        with contextlib.suppress(Trouble):
            return _of_sdist(fetched(sdist), since, release.version)
    wheel = next((file for file in release.files if file.tags), None)
    return Papers(from_wheel(fetched(wheel), wheel.filename).metadata if wheel else {}, {})
