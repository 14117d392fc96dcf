"""How a project runs its tests, as far as its own files tell."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from canary._util.errors import Uninstallable
from canary.config.settings import Settings
from canary.model.cell import Snapshot, Suite
from canary.model.pins import Request
from canary.model.python import Python
from canary.model.subject import Subject
from canary.packages.imports import essential
from canary.project import collection, discovery, workspace
from canary.project.project import is_buildable
from canary.project.requirements import is_pinned, unpinned
from canary.project.tasks import PYTEST, Task, tasks
from canary.resolve.resolver import Resolver


def _sources(
    folder: Path,
    copy: Snapshot,
    subject: Subject,
    python: Python,
    settings: Settings,
    users_get: Callable[[str], bool],
) -> list[discovery.Source]:
    if settings.command and not settings.groups:
        return []
    offer = (
        discovery.Offer.of(subject, python)
        if is_buildable(folder)
        else discovery.Offer(subject.name, {})
    )
    sources = discovery.for_tests(folder, settings.groups, offer)
    if settings.groups is not None:
        return sources
    given = ("pytest", subject.name, *subject.dependencies(python), *settings.with_)
    chosen = [*sources, discovery.Source("", tuple(map(Requirement, given)))]
    modules = collection.imported(copy)
    own = [module for module in modules if module.partition(".")[0] in subject.top_level]
    others = [module for module in modules if "." not in module and module not in own]
    reached = essential(subject, own) if offer.extras and own else {}
    added = discovery.for_imports(folder, others, reached, chosen, offer)
    # A bound from some other corner of the project must not hold back what users get.
    added = [source for source in added if not all(users_get(r.name) for r in source.requirements)]
    present = discovery.packages_in([*chosen, *added], offer)
    for plugin in (name for name in collection.plugins(copy) if name not in present):
        added.append(discovery.Source(f"{plugin} for pytest's settings", (Requirement(plugin),)))
    return [*sources, *added]


def _what_users_get(subject: Subject, python: Python, resolver: Resolver) -> Callable[[str], bool]:
    """Say whether a package comes along with the subject, directly or not."""
    direct = subject.dependencies(python)

    def users_get(package: str) -> bool:
        name = canonicalize_name(package)
        if name == subject.name or name in direct or not direct:
            return name in direct
        try:
            return name in resolver.solve(python, (subject.requirement,), Request()).versions
        except Uninstallable:
            return False  # The lanes report that.

    return users_get


def _settings_modules(automation: list[Task]) -> dict[str, str]:
    """Return the variables that tell a framework where its settings are. Others may do anything."""
    pattern = re.compile(r"(\w+_SETTINGS(?:_MODULE)?)\s*=\s*(\S+)")
    lines = (line for task in reversed(automation) for line in task.variables)
    return {found[1]: found[2] for found in map(pattern.fullmatch, lines) if found}


def _helpers(folder: Path, subject: Subject, users_get: Callable[[str], bool]) -> dict[str, str]:
    """Put the workspace's private members on the path.

    Private members only ever run from the checkout, and may read the files around them.
    """
    homes = (
        (member / "src" if (member / "src").is_dir() else member).relative_to(folder).as_posix()
        for name, member in workspace.around(folder).libraries().items()
        if name != subject.name and folder in member.parents
        if workspace.is_private(member) and not users_get(name)
    )
    return {"PYTHONPATH": path} if (path := os.pathsep.join(homes)) else {}


def _other_runner(automation: list[Task]) -> str | None:
    commands = [(task, command) for task in automation for command in task.commands]
    if any(PYTEST.search(command) for _, command in commands):
        return None
    return next((f"`{line}` in {task.label}" for task, line in commands if "test" in line), None)


def discover(
    folder: Path,
    copy: Snapshot,
    subject: Subject,
    python: Python,
    settings: Settings,
    resolver: Resolver,
) -> Suite:
    """Return the suite in `folder`, of which `copy` holds the files that a cell gets."""
    users_get = _what_users_get(subject, python, resolver)
    sources = _sources(folder, copy, subject, python, settings, users_get)
    automation = [] if settings.command else tasks(folder)
    declared = [requirement for source in sources for requirement in source.requirements]
    # Compiled test requirements also pin what users get, whose versions the lane chooses.
    found = (unpinned(r) if is_pinned(r) and users_get(r.name) else r for r in declared)
    named = map(Requirement, (*settings.with_, *([] if settings.command else ["pytest"])))
    variables = _settings_modules(automation) | _helpers(folder, subject, users_get)
    return Suite(
        requirements=tuple(r for r in (*found, *named) if python.selects(r.marker)),
        sources=tuple(source.label for source in sources),
        paths=() if settings.command else collection.arguments(copy, subject.top_level, automation),
        variables=tuple(variables.items()),
        other_runner=_other_runner(automation),
    )
