"""Packages from the subject's own checkout, such as the other members of its workspace."""

from collections.abc import Callable, Iterable
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from canary.config.settings import Settings
from canary.model.cell import Siblings
from canary.model.python import Python
from canary.model.subject import Subject
from canary.packages.subjects import Subjects
from canary.project import workspace


def choose(
    project: Path,
    subject: Subject,
    tests: Iterable[Requirement],
    python: Python,
    subjects: Subjects,
    is_published: Callable[[Requirement], bool],
) -> Siblings:
    """Choose the siblings to build from the checkout.

    `is_published` tells whether an index has a release that meets a requirement.
    """
    home = subject.folder or project
    folders = {**workspace.siblings(project), **workspace.siblings(home)}

    def reached(
        start: Iterable[Requirement], admits: Callable[[Requirement], bool] = lambda _: True
    ) -> dict[str, str]:
        pending, wheels = list(start), {}
        for requirement in pending:
            name = canonicalize_name(requirement.name)
            if name == subject.name:
                needs = subject.dependencies(python, requirement.extras)
            elif name in folders and not requirement.url and admits(requirement):
                sibling = subjects.get(folders[name], python, Settings())
                wheels[str(name)] = name + sibling.locator
                needs = sibling.dependencies(python, requirement.extras)
            else:
                continue
            pending += [need for need in needs.values() if need not in pending]
        return wheels

    def is_unpublished(requirement: Requirement) -> bool:
        name = canonicalize_name(requirement.name)
        # Members are released together. Any other source would only hide what users get.
        if name not in workspace.around(home).packages():
            return False
        # Whatever an index has under the name of a private package is a stranger's.
        return workspace.is_private(folders[name]) or not is_published(requirement)

    own = [Requirement(subject.name)]
    needed = reached(own)
    # A release has users today, and they have no checkout.
    unpublished = reached(own, is_unpublished) if subject.folder else {}
    for_tests = reached(tests, lambda r: canonicalize_name(r.name) not in needed)
    return Siblings(
        frozenset({*needed, *for_tests}), tuple(unpublished.values()), tuple(for_tests.values())
    )
