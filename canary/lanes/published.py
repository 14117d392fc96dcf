"""The lane that tests what users have: the subject's release on the index."""

from dataclasses import replace

from packaging.version import Version

from canary.cell.cell import Setup
from canary.engine import Engine
from canary.errors import NotApplicable, UsageError
from canary.lanes.plan import Plan
from canary.lanes.ranged import fresh_choice
from canary.project import git


def published(engine: Engine, setup: Setup) -> Plan:
    project, settings, name = engine.project, setup.settings, setup.subject.name
    if all(release.yanked for release in engine.releases.of(name, settings.as_of)):
        raise NotApplicable(f"the index has no release of {name}")
    subject = engine.subjects.get(name, setup.python, replace(settings, extras=()))
    # The release may be older than an extra that the settings name.
    extras = {*subject.extras, *setup.subject.extras}.intersection(subject.offered_extras)
    subject = replace(subject, extras=tuple(sorted(extras)))

    tests, top = project.folder, git.repository(project.folder)
    is_checkout = setup.subject.folder == project.folder
    tag = git.release_tag(project.folder, name, Version(subject.version)) if is_checkout else None
    if tag and top:
        checkout = engine.uv.new_folder() / "tagged"
        git.clone(top, checkout, f"refs/tags/{tag}")
        tests, note = checkout / project.folder.relative_to(top), f"the tests at {tag}"
    elif project.smoke:
        if not (project.folder / project.smoke).is_file():
            raise UsageError(f"smoke in [tool.canary.release]: {project.smoke} does not exist")
        settings, note = replace(settings, command=("python", project.smoke)), project.smoke
    elif subject.digest == setup.subject.digest or settings.command:
        note = "the project's own tests"
    else:
        raise NotApplicable(
            f"no tag matches {subject}, so its tests are unknown. Fetch the tags, or name a "
            "script as smoke in [tool.canary.release]."
        )
    setup = engine.setup(subject, setup.python, settings, tests, live=False)
    return Plan([fresh_choice(setup, "published")], [f"{subject} is tried with {note}"])
