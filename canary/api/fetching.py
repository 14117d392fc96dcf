"""Fetch what a user names: a requirement, a wheel, a folder or a git ref."""

import contextlib
import datetime as dt
import os
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from canary._util import cache
from canary._util.errors import Trouble, UsageError
from canary._util.words import listed
from canary.api import changelog
from canary.api.downloads import download
from canary.config.settings import Settings
from canary.model.subject import Subject
from canary.packages.catalog import Catalog
from canary.packages.distribution import Distribution, from_folder, from_wheel
from canary.project import git, snapshot
from canary.project.project import Project, is_buildable
from canary.project.requirements import exact_version, local_folder, path_of
from canary.project.text import read_pyproject, table_at
from canary.resolve.releases import Release, Releases


def choose(releases: Releases, wanted: Requirement, as_of: dt.datetime | None) -> Release:
    """Choose the newest release that fits. An exact version may be yanked, or of a later date."""
    name = canonicalize_name(wanted.name)
    is_exact = exact_version(wanted)
    known = releases.of(name, None if is_exact else as_of)
    offered = {release.version: release for release in known if is_exact or not release.yanked}
    if not (fitting := list(wanted.specifier.filter(offered))):
        newest = listed([str(release.version) for release in reversed(known)], 5)
        raise UsageError(
            f"no release matches {wanted}. "
            + (f"The newest are {newest}." if known else f"The index has no {name}.")
        )
    release = offered[max(fitting)]
    if as_of and not is_exact and not release.uploaded:
        raise Trouble(f"the index has no dates for {name}, so as-of cannot choose a release")
    return release


@dataclass(frozen=True)
class Fetcher:
    """The indexes, and the project whose settings and git refs apply."""

    project: Project
    catalog: Catalog


def of_subject(subject: Subject) -> Distribution:
    return from_folder(subject.unpacked, subject.files, subject.name)


def _built(fetcher: Fetcher, source: Path | str) -> Distribution:
    settings = fetcher.project.configuration.settings()
    python = fetcher.project.pythons(settings)[0]
    return of_subject(
        fetcher.catalog.subject(source, python, Settings(include=settings.include))[0]
    )


def of_release(fetcher: Fetcher, releases: Releases, name: str, release: Release) -> Distribution:
    """Read any wheel of a release, for whatever Python, or else build one."""
    kept, tags = cache.location(), fetcher.catalog.python(sys.executable).tags
    sdist = next((file for file in release.files if file.filename.endswith(".tar.gz")), None)
    if wheels := [file for file in release.files if file.tags]:
        wheel = max(wheels, key=lambda file: (bool(file.tags & tags), file.filename))
        found = from_wheel(download(releases, wheel, kept), wheel.filename)
    else:
        found = _built(fetcher, f"{name}=={release.version}")
    if not sdist:
        return found
    return replace(found, changelog=lambda: changelog.in_sdist(download(releases, sdist, kept)))


def of_requirement(fetcher: Fetcher, text: str, as_of: dt.datetime | None) -> Distribution:
    wanted = Requirement(text)
    if wanted.url and wanted.url.startswith("file:") and wanted.url.endswith(".whl"):
        return from_wheel(path_of(wanted.url))
    if folder := local_folder(wanted.url):
        return of_checkout(fetcher, folder)
    if wanted.url:
        return _built(fetcher, text)
    release = choose(fetcher.catalog.releases, wanted, as_of)
    return of_release(fetcher, fetcher.catalog.releases, canonicalize_name(wanted.name), release)


def _loose(folder: Path) -> Distribution:
    """Read a package's own folder, or one that holds packages."""
    if (folder / "__init__.py").is_file():
        files = (f"{folder.name}/{file}" for file in snapshot.listing(folder))
        return from_folder(folder.parent, files, folder.name)
    root = folder / "src" if (folder / "src").is_dir() else folder
    return from_folder(root, snapshot.listing(root), folder.name)


def of_folder(fetcher: Fetcher, folder: Path) -> Distribution:
    found = _built(fetcher, folder) if is_buildable(folder) else _loose(folder)
    return replace(found, changelog=lambda: changelog.in_folder(folder))


def of_checkout(fetcher: Fetcher, folder: Path) -> Distribution:
    """Read a folder, with no build where pyproject.toml and the layout tell enough."""
    project = table_at(read_pyproject(folder), "project")
    name = canonicalize_name(str(project.get("name", "")))
    root = folder / "src" if any(folder.glob("src/*/__init__.py")) else folder
    prefix = "" if root != folder else name.replace("-", "_") + "/"
    is_dynamic = {"dependencies", "optional-dependencies"}.intersection(project.get("dynamic", ()))
    if not name or is_dynamic or (prefix and not (root / prefix / "__init__.py").is_file()):
        return of_folder(fetcher, folder)
    extras = table_at(project, "optional-dependencies")
    try:
        requirements = [str(Requirement(line)) for line in project.get("dependencies", ())]
        for extra, lines in extras.items():
            for optional in map(Requirement, lines):
                optional.marker = None
                requirements.append(f"{optional}; extra == {extra!r}")
    except (InvalidRequirement, TypeError) as error:
        raise UsageError(f"{folder / 'pyproject.toml'} has a bad requirement: {error}") from None
    files = (prefix + file for file in snapshot.listing(root / prefix))
    return replace(
        from_folder(root, files, name),
        metadata={
            "name": name,
            "version": str(project.get("version", "")),
            "requires_dist": requirements,
            "provides_extra": list(extras),
        },
    )


def of_operand(fetcher: Fetcher, text: str) -> Distribution:
    """Read a path that exists, else a ref of the project's repository, else a requirement."""
    path, folder = Path(os.path.expanduser(text)), fetcher.project.folder
    top = git.repository(folder)
    commit = top and git.commit_of(top, text)
    if path.is_dir() and not commit:
        return of_folder(fetcher, path.resolve())
    if path.is_file() and path.suffix == ".whl":
        return from_wheel(path)
    if path.is_file() and text.endswith(".tar.gz"):
        built = _built(fetcher, f"{path.name.rpartition('-')[0]} @ {path.resolve().as_uri()}")
        return replace(built, changelog=lambda: changelog.in_sdist(path))
    if top and commit:
        git.clone(top, copy := fetcher.catalog.uv.new_folder() / top.name, commit)
        return of_folder(fetcher, copy / folder.relative_to(top))
    with contextlib.suppress(InvalidRequirement):
        # A mistyped tag, such as v1.2, is a valid name too.
        if Requirement(text).name != text or fetcher.catalog.releases.of(canonicalize_name(text)):
            return of_requirement(fetcher, text, fetcher.project.configuration.settings().as_of)
    raise UsageError(
        f"{text!r} is no folder, wheel or git ref here, and no requirement that the index can "
        "meet. Write NAME==VERSION for a release."
    )
