"""Test what users have: the subject's release on the index."""

import contextlib
import datetime as dt
from dataclasses import replace

from packaging.version import Version

from canary._util.errors import NotApplicable, Obstacle, UsageError
from canary.lanes import fresh
from canary.lanes.lane import Lane, Plan
from canary.model.cell import Setup
from canary.model.findings import Code, Finding
from canary.packages.catalog import Catalog
from canary.packages.distribution import from_wheel
from canary.packages.position import Position, identity, position
from canary.packages.setups import prepare
from canary.project import git
from canary.project.project import Project, release_setting
from canary.project.tags import Scheme

# How long a version may wait on the branch before it counts as forgotten.
_PATIENCE = dt.timedelta(days=7)


def _overdue(project: Project, catalog: Catalog, setup: Setup) -> list[Finding]:
    """Say so if the branch is ahead of the index, and already was a week ago."""
    subject, version = setup.subject, Version(setup.subject.version)
    top = git.repository(project.folder)
    released = {release.version: release.yanked for release in catalog.releases.of(subject.name)}
    if position(version, released) is not Position.AHEAD:
        return []
    then = f"--before={dt.datetime.now(dt.UTC) - _PATIENCE:%Y-%m-%dT%H:%M:%SZ}"
    commit = top and git.ask(top, "rev-list", "-1", "--first-parent", then, "HEAD")
    if not (top and commit) or subject.folder != project.folder:
        return []
    earlier = catalog.uv.new_folder() / "earlier"
    git.clone(top, earlier, commit)
    copy = earlier / subject.folder.relative_to(top)
    with contextlib.suppress(Obstacle, UsageError):
        _, waiting = identity(copy, lambda: from_wheel(catalog.folders.wheel(copy, setup.python)))
        # Raising the version once more does not start the week again.
        if position(waiting, released) is Position.AHEAD:
            message = (
                f"{subject.name} {waiting} was on this branch a week ago, and the index still "
                f"serves {max(released)}. `canary-release status` says why."
            )
            return [Finding(Code.UNPUBLISHED, message, lane="release")]
    return []


def _plan(project: Project, catalog: Catalog, setup: Setup) -> Plan:
    settings, name = setup.settings, setup.subject.name
    prefix = release_setting(project.pyproject, "tag-prefix")
    tags, releases = Scheme(name, prefix).local(project.folder), catalog.releases.of(name)
    # With a version's tag, the release may be missing because this is the wrong index.
    if not (releases or tags):
        message = f"{name} has no release yet, so there is nothing to try"
        return Plan(notes=[message], findings=[Finding(Code.NOT_RELEASED, message)])
    if all(release.yanked for release in catalog.releases.of(name, settings.as_of)):
        raise NotApplicable(f"the index has no release of {name}")
    overdue = _overdue(project, catalog, setup)
    subject = catalog.subjects.get(name, setup.python, replace(settings, extras=()))
    # The release may be older than an extra that the settings name.
    extras = {*subject.extras, *setup.subject.extras}.intersection(subject.offered_extras)
    subject = replace(subject, extras=tuple(sorted(extras)))

    tests, top = project.folder, git.repository(project.folder)
    is_checkout = setup.subject.folder == project.folder
    tag = is_checkout and tags.get(Version(subject.version))
    if tag and top:
        checkout = catalog.uv.new_folder() / "tagged"
        git.clone(top, checkout, f"refs/tags/{tag}")
        tests, note = checkout / project.folder.relative_to(top), f"the tests at {tag}"
    elif project.smoke:
        if not (project.folder / project.smoke).is_file():
            raise UsageError(f"smoke in [tool.canary.release]: {project.smoke} does not exist")
        settings, note = replace(settings, command=("python", project.smoke)), project.smoke
    elif subject.digest == setup.subject.digest or settings.command:
        note = "the project's own tests"
    else:
        problem = (
            f"no tag matches {subject}, so its tests are unknown. Fetch the tags, or name a "
            "script as smoke in [tool.canary.release]."
        )
        return Plan(findings=[Finding(Code.LANE_CANNOT_RUN, problem), *overdue])
    published = prepare(catalog, subject, setup.python, settings, tests)
    setup = replace(published, chosen=setup.chosen, has_live_lane=setup.has_live_lane)
    return Plan([fresh.fresh_choice(setup, LANE)], [f"{subject} is tried with {note}"], overdue)


LANE = Lane("published", _plan, fresh.LANE.controls, has_own_subject=True)
