"""Hold a wheel's API against an earlier release, and against its README."""

import datetime as dt
from dataclasses import replace
from pathlib import Path

from canary.api import changelog, check, documents, fetching, guide, options
from canary.api.audit import Audit, audit
from canary.api.diff import Diff, compare_releases
from canary.api.fetching import Fetcher
from canary.api.options import Fault
from canary.packages.catalog import Catalog
from canary.packages.distribution import Archive
from canary.project.project import Project
from canary.resolve.releases import Release, Releases

# The faults with which code runs all the same.
STILL_WORKING = (Fault.DEPRECATED, Fault.PRIVATE)


def compare(
    project: Project, catalog: Catalog, index: Releases, old: Release, wheel: Archive, folder: Path
) -> tuple[Diff, str]:
    """Return what changed in a wheel built from `folder`, and the migration guide."""
    before = fetching.of_release(Fetcher(project, catalog), index, wheel.name, old)
    diff = compare_releases(before, wheel, options.load(project).private)
    return diff, guide.render(diff, replace(wheel, changelog=lambda: changelog.in_folder(folder)))


def check_readme(
    project: Project, catalog: Catalog, wheel: Archive, files: list[Path], as_of: dt.datetime | None
) -> Audit | None:
    """Check these pages, or else the wheel's own description if that is Markdown."""
    pages = [documents.read(file, file.parent, wheel) for file in files] or documents.readme(wheel)
    if not pages:
        return None
    fetcher, chosen = Fetcher(project, catalog), options.load(project)
    wanted = check.dependencies(fetcher, wheel) if check.reach_beyond(pages, wheel) else []
    upstreams, missed = check.fetch_all(fetcher, map(str, wanted), as_of)
    return audit(pages, wheel, upstreams, chosen, problems=missed)
