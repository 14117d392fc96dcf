"""Finding what a project's tests need, among the many places where projects write it down."""

import contextlib
import re
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, islice
from pathlib import Path
from typing import Self

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from canary._util.errors import UsageError, suggest
from canary.model.python import Python
from canary.model.subject import Subject
from canary.project import workspace
from canary.project.groups import Group, groups
from canary.project.requirements import UNNAMED, local_folder, parse_requirements, read_requirements
from canary.project.tasks import TEST_NAMES, Task, tasks
from canary.project.text import find

DEV_NAMES = ("dev", "develop", "development")
# Files that are for trying the oldest supported releases.
_OLDEST = re.compile(r"(^|[-_.])(min|old|low)", re.IGNORECASE)


@dataclass(frozen=True)
class Source:
    label: str
    requirements: tuple[Requirement, ...]


@dataclass(frozen=True)
class Offer:
    """The subject's name, and the packages that each of its extras adds."""

    name: str
    extras: Mapping[str, Collection[str]]

    @classmethod
    def of(cls, subject: Subject, python: Python) -> Self:
        always = subject.dependencies(python).keys()
        extras = subject.offered_extras
        return cls(
            subject.name, {e: subject.dependencies(python, [e]).keys() - always for e in extras}
        )

    def source(self, extra: str) -> Source:
        return Source(f"the extra {extra}", (Requirement(f"{self.name}[{extra}]"),))

    def smallest_first(self) -> list[str]:
        return sorted(self.extras, key=lambda extra: len(self.extras[extra]))

    def supplying(self, module: str) -> str | None:
        """The smallest extra with a package that is named like `module`."""
        return next((e for e in self.smallest_first() if is_among(module, self.extras[e])), None)


def is_among(module: str, packages: Collection[str]) -> bool:
    name = canonicalize_name(module)
    spellings = (name, f"py{name}", f"python-{name}")
    return module not in sys.stdlib_module_names and any(s in packages for s in spellings)


def _packages(requirement: Requirement, offer: Offer) -> set[str]:
    """The name that is asked for, and those that it brings by way of the subject's extras."""
    name = canonicalize_name(requirement.name)
    extras = requirement.extras if name == offer.name else ()
    return {name}.union(*(offer.extras.get(canonicalize_name(extra), ()) for extra in extras))


def packages_in(sources: Iterable[Source], offer: Offer) -> set[str]:
    return {name for s in sources for r in s.requirements for name in _packages(r, offer)}


def _merged(found: Collection[Source]) -> Source:
    label = " and ".join(source.label for source in found)
    return Source(label, tuple(chain.from_iterable(source.requirements for source in found)))


def _read(group: Group) -> Source:
    return Source(group.label, tuple(group.read()))


def _readable(readers: Iterable[Callable[[], Source]]) -> Iterator[Source]:
    """Yield the sources that can be read, as the tests may well do without the others."""
    for read in readers:
        with contextlib.suppress(UsageError):
            yield read()


class _Folder:
    """The sources in one folder. Each is read only once it is reached."""

    def __init__(self, folder: Path, offer: Offer) -> None:
        self._folder = folder
        self._offer = offer
        self._groups = list(groups(folder))

    def _source(self, label: str, listed: Iterable[Requirement]) -> Source:
        def named(requirement: Requirement) -> Requirement:
            is_own = requirement.name == UNNAMED and local_folder(requirement.url) == self._folder
            if is_own and self._offer.extras:
                requirement.name, requirement.url = self._offer.name, None
            return requirement

        return Source(label, tuple(map(named, listed)))

    def _file(self, path: Path) -> Source:
        label = path.relative_to(self._folder).as_posix()
        return self._source(label, read_requirements(path, self._folder))

    def _called(self, names: tuple[str, ...]) -> Iterator[Source]:
        for name in names:
            found = [_read(group) for group in self._groups if group.name == name]
            found += [self._offer.source(name)] if name in self._offer.extras else []
            if found:
                yield _merged(found)
        files = (
            find(self._folder, f"{sign.join(words)}.{suffix}")
            for suffix in ("txt", "in")
            for name in names
            for words in (("requirements", name), (name, "requirements"))
            for sign in "-_./"
        )
        yield from map(self._file, filter(None, files))

    def _of_task(self, task: Task) -> Source:
        found: list[Requirement] = []
        for line in task.lines:
            with contextlib.suppress(UsageError):  # Such as a file that the sdist lacks.
                found += parse_requirements([line], self._folder / "task", self._folder)
        wanted = set(map(canonicalize_name, task.groups))
        found += [r for group in self._groups if group.name in wanted for r in group.read()]
        extras = (e for e in map(canonicalize_name, task.extras) if e in self._offer.extras)
        found += [r for extra in extras for r in self._offer.source(extra).requirements]
        # A folder such as dist/ exists only once the task has built it.
        present = (r for r in found if r.name != UNNAMED or local_folder(r.url))
        return self._source(task.label, present)

    def _likely(self) -> Iterator[Source]:
        yield from self._called(DEV_NAMES)
        yield from map(self._of_task, tasks(self._folder))

    def _others(self) -> Iterator[Source]:
        yield from map(self._offer.source, self._offer.smallest_first())
        yield from _readable(partial(_read, group) for group in self._groups)
        files = (*self._folder.glob("*[Rr]equirements*.txt"), *self._folder.glob("req*/*.txt"))
        usual = (path for path in files if not _OLDEST.search(path.name))
        by_length = sorted(usual, key=lambda path: (len(str(path)), path))
        yield from _readable(partial(self._file, path) for path in by_length)

    @cached_property
    def _everywhere(self) -> list[Source]:
        of_tasks = _readable(partial(self._of_task, task) for task in tasks(self._folder))
        return [*self._others(), *of_tasks]

    def _names_pytest(self, source: Source) -> bool:
        return any(name.startswith("pytest") for name in packages_in([source], self._offer))

    def best(self) -> list[Source]:
        runners = filter(self._names_pytest, chain(self._likely(), self._others()))
        if own := next(self._called(TEST_NAMES), None):
            if self._names_pytest(own):
                return [own]
            # pytest and its plugins are then kept with the developers' tools.
            plugins = (self._part(s, lambda name: name.startswith("pytest")) for s in runners)
            return [own, *islice(plugins, 1)]
        return list(islice(chain(runners, (s for s in self._likely() if s.requirements)), 1))

    def _part(self, source: Source, is_wanted: Callable[[str], bool]) -> Source:
        kept = [r for r in source.requirements if any(map(is_wanted, _packages(r, self._offer)))]
        if len(kept) == len(source.requirements):
            return source
        return Source(f"{', '.join(r.name for r in kept)} from {source.label}", tuple(kept))

    def supplying(self, module: str) -> Source | None:
        """The first requirement for `module`, wherever the project has one."""
        parts = (self._part(s, lambda name: is_among(module, [name])) for s in self._everywhere)
        return next((part for part in parts if part.requirements), None)


def _chosen(folders: Iterable[Path], names: tuple[str, ...]) -> Iterator[Source]:
    known = [list(groups(folder)) for folder in folders]
    for name in names:
        nearest = ([group for group in of_folder if group.name == name] for of_folder in known)
        if not (found := next(filter(None, nearest), None)):
            fix = suggest(name, {group.name for group in chain(*known)})
            raise UsageError(f"groups: no dependency group {name!r}. {fix}")
        yield _merged(list(map(_read, found)))


def for_tests(folder: Path, chosen_groups: tuple[str, ...] | None, offer: Offer) -> list[Source]:
    """The chosen groups, or else the best sources of the project and of its workspace."""
    around = workspace.around(folder)
    if chosen_groups is not None:
        return list(_chosen((folder, around.root), chosen_groups))
    sources = _Folder(folder, offer).best()
    if around.root != folder:
        shared = _Folder(around.root, Offer(offer.name, {})).best()
        sources += [Source(f"{s.label} of the workspace", s.requirements) for s in shared]
    elif others := around.libraries().keys() - {offer.name}:
        # pytest collects the tests of every member from here.
        sources.append(Source("the workspace's members", tuple(map(Requirement, sorted(others)))))
    return sources


def for_imports(
    folder: Path,
    of_tests: Collection[str],
    of_subject: Collection[str],
    chosen: list[Source],
    offer: Offer,
) -> list[Source]:
    """What the project declares somewhere else for modules that `chosen` has nothing for.

    For the subject's own imports that can only be an extra, as users have no other.
    """
    declared, found = _Folder(folder, offer), list[Source]()
    for module in sorted({*of_tests, *of_subject} - sys.stdlib_module_names):
        if is_among(module, packages_in([*chosen, *found], offer)):
            continue
        if extra := offer.supplying(module):
            found.append(offer.source(extra))
        elif module in of_tests and (source := declared.supplying(module)):
            found.append(source)
    return found
