"""Finding what a project's tests need, among the many places where projects write it down."""

import re
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from canary.errors import UsageError, suggest
from canary.project import workspace
from canary.project.groups import Group, groups
from canary.project.requirements import parse_requirements, read_requirements
from canary.project.tasks import Task, tasks
from canary.project.text import find, read_ini, read_pyproject

_TEST_NAMES = ("test", "tests", "testing")
_DEV_NAMES = ("dev", "develop", "development")


@dataclass(frozen=True)
class Offer:
    """The subject's name, and the packages that each of its extras adds."""

    name: str
    extras: Mapping[str, Collection[str]]

    def supplying(self, module: str) -> str | None:
        """The smallest extra with a package that is named like `module`."""
        extras = (extra for extra, names in self.extras.items() if is_among(module, names))
        return min(extras, key=lambda extra: len(self.extras[extra]), default=None)


@dataclass(frozen=True)
class Source:
    label: str
    requirements: tuple[Requirement, ...]


def is_among(module: str, packages: Collection[str]) -> bool:
    name = canonicalize_name(module)
    spellings = (name, f"py{name}", f"python-{name}")
    return module not in sys.stdlib_module_names and any(s in packages for s in spellings)


def packages_in(sources: Iterable[Source], offer: Offer) -> set[str]:
    """The names that `sources` ask for, also by way of the subject's extras."""
    names: set[str] = set()
    for requirement in chain.from_iterable(source.requirements for source in sources):
        names.add(name := canonicalize_name(requirement.name))
        for extra in requirement.extras if name == offer.name else ():
            names.update(offer.extras.get(canonicalize_name(extra), ()))
    return names


def _extra(offer: Offer, name: str) -> Source:
    return Source(f"the extra {name}", (Requirement(f"{offer.name}[{name}]"),))


def _merged(found: Collection[Group]) -> Source:
    label = " and ".join(group.label for group in found)
    return Source(label, tuple(chain.from_iterable(group.read() for group in found)))


class _Folder:
    """The sources in one folder. Each is read only once it is reached."""

    def __init__(self, folder: Path, offer: Offer) -> None:
        self._folder = folder
        self._offer = offer
        self._groups = list(groups(folder))

    def _named(self, names: Iterable[str]) -> Iterator[Source]:
        for name in names:
            if found := [group for group in self._groups if group.name == name]:
                yield _merged(found)
            if name in self._offer.extras:
                yield _extra(self._offer, name)

    def _files(self, names: Iterable[str]) -> Iterator[Source]:
        for path in filter(None, (find(self._folder, name) for name in names)):
            label = path.relative_to(self._folder).as_posix()
            yield Source(label, tuple(read_requirements(path, self._folder)))

    def _called(self, names: tuple[str, ...]) -> Iterator[Source]:
        yield from self._named(names)
        yield from self._files(
            f"{sign.join(words)}.{suffix}"
            for suffix in ("txt", "in")
            for name in names
            for words in (("requirements", name), (name, "requirements"))
            for sign in "-_./"
        )

    def _of_task(self, task: Task) -> Source:
        wanted = set(map(canonicalize_name, task.groups))
        named = [group for group in self._groups if group.name in wanted]
        lines = parse_requirements(task.lines, self._folder / task.label, self._folder)
        extras = (e for e in map(canonicalize_name, task.extras) if e in self._offer.extras)
        sources = [_merged(named), *(_extra(self._offer, extra) for extra in extras)]
        return Source(task.label, (*lines, *(r for s in sources for r in s.requirements)))

    def _likely(self) -> Iterator[Source]:
        yield from self._called(_DEV_NAMES)
        yield from map(self._of_task, tasks(self._folder, _TEST_NAMES))
        if path := find(self._folder, "setup.cfg"):
            lines = read_ini(path).get("options", "tests_require", fallback="").splitlines()
            required = parse_requirements(lines, path, self._folder)
            yield Source("tests_require in setup.cfg", tuple(required))

    def _others(self) -> Iterator[Source]:
        yield from self._named(dict.fromkeys(group.name for group in self._groups))
        yield from self._named(sorted(self._offer.extras, key=lambda e: len(self._offer.extras[e])))
        yield from self._files(["requirements.txt"])

    def _names_pytest(self, source: Source) -> bool:
        return any(name.startswith("pytest") for name in packages_in([source], self._offer))

    def best(self) -> Source | None:
        choices = chain(
            self._called(_TEST_NAMES),
            filter(self._names_pytest, chain(self._likely(), self._others())),
            (source for source in self._likely() if source.requirements),
        )
        return next(choices, None)


def _chosen(folders: Iterable[Path], names: tuple[str, ...]) -> Iterator[Source]:
    known = [list(groups(folder)) for folder in folders]
    for name in names:
        nearest = ([group for group in of_folder if group.name == name] for of_folder in known)
        if not (found := next(filter(None, nearest), None)):
            fix = suggest(name, {group.name for group in chain(*known)})
            raise UsageError(f"groups: no dependency group {name!r}. {fix}")
        yield _merged(found)


def for_tests(folder: Path, chosen_groups: tuple[str, ...] | None, offer: Offer) -> list[Source]:
    """The chosen groups, or else the best source of the project and that of its workspace."""
    around = workspace.around(folder)
    root = around.root
    if chosen_groups is not None:
        return list(_chosen((folder, root), chosen_groups))
    sources = list(filter(None, [_Folder(folder, offer).best()]))
    if root != folder and (shared := _Folder(root, Offer(offer.name, {})).best()):
        sources.append(Source(f"{shared.label} of the workspace", shared.requirements))
    if root == folder and around.packages().get(offer.name) in around.members:
        sources.append(_members(around))
    return sources


def _members(around: workspace.Workspace) -> Source:
    """Tests at the root of a workspace are those of all its packages."""
    names = (
        n
        for n, f in around.packages().items()
        if f != around.root and "build-system" in read_pyproject(f)
    )
    return Source("the workspace's members", tuple(map(Requirement, names)))


def imported_extras(tests: Iterable[Path], offer: Offer, present: Collection[str]) -> list[Source]:
    """The extras without which a test file cannot even be imported."""
    if not offer.extras:
        return []
    imports = re.compile(rb"(?m)^(?:import (\w+)|from (\w+)[\w.]* import )").findall
    modules = {b"".join(found).decode() for path in tests for found in imports(path.read_bytes())}
    missing = (module for module in modules if not is_among(module, present))
    return [_extra(offer, e) for e in sorted(set(filter(None, map(offer.supplying, missing))))]
