"""Keeping a package that only the tests bring from standing in for one that users lack.

One that merely came along, as `packaging` does with pytest, is withheld from the subject and
whatever it calls. One that the project asks for may serve an optional feature, so its imports are
recorded. If one of them looks essential, the tests run again without it, and that settles it.
"""

import itertools
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import Requirement

from canary.cell import installed
from canary.cell.reading import Event
from canary.cell.venv import Venv
from canary.model.cell import Setup
from canary.model.pins import name_of
from canary.model.subject import import_roots, is_for_developers, module_name
from canary.packages import imports

# Whatever pytest imports is meant for the tests.
_RUNNER = ("pytest", "pluggy")
_FOR_OTHERS = re.compile(r"/(contrib|ext|extensions|integrations?|plugins?|backends?|adapters?)\b")


class Frame(NamedTuple):
    file: str
    line: int
    function: str


@dataclass(frozen=True)
class Suspicion:
    # The modules that users' code seems unable to do without, each with the importing file.
    essential: frozenset[tuple[str, str]] = frozenset()
    # The files that are meant for those who bring such a module themselves.
    spared: frozenset[str] = frozenset()
    # Dependencies, each with a module that it imports. Only a control shows if it has to.
    undecided: frozenset[tuple[str, str]] = frozenset()


@dataclass(frozen=True)
class Borrowing:
    setup: Setup
    environment: Venv
    # The names that the tests' own files import or quote.
    mentioned: frozenset[str]

    def _closure(self, wanted: Iterable[Requirement]) -> set[str]:
        return installed.closure(wanted, self.environment.installed, self.setup.python)

    @cached_property
    def _users(self) -> set[str]:
        return self._closure([Requirement(self.setup.subject.requirement)])

    @cached_property
    def _offered(self) -> set[str]:
        """What users get if they ask for an extra."""
        subject = self.setup.subject
        extras = ",".join(e for e in subject.offered_extras if not is_for_developers(e))
        return self._closure([Requirement(f"{subject.name}[{extras}]")])

    @cached_property
    def _named(self) -> set[str]:
        """What the tests ask for, by name or as an extra of a package."""
        wanted = list(map(Requirement, self.setup.test_requirements))
        packages, python = self.environment.installed, self.setup.python
        for_extras = (
            needed
            for requirement in wanted
            for extra in requirement.extras
            for needed in installed.requirements(requirement.name, extra, packages, python)
        )
        return {name_of(requirement.name) for requirement in (*wanted, *for_extras)}

    @cached_property
    def _roots(self) -> dict[str, set[str]]:
        """Each package's import names. They have dots only where packages share a namespace."""
        packages, seen, shared = self.environment.installed, set[str](), set[str]()
        for package in packages.values():
            shared |= seen & package.entries
            seen |= package.entries
        return {
            name: import_roots(self.environment.files(name))
            if shared & package.entries
            else set(filter(str.isidentifier, (module_name(e) or e for e in package.entries)))
            for name, package in packages.items()
        }

    @cached_property
    def _lenders(self) -> dict[str, str]:
        """The modules that users lack, each with its package."""
        theirs = {root for name in self._users for root in self._roots.get(name, ())}
        return {
            root: name
            for name in self._roots.keys() - self._users
            for root in self._roots[name] - theirs
        }

    def _homes(self, packages: Iterable[str]) -> tuple[str, ...]:
        roots = (root.split(".") for name in packages for root in self._roots.get(name, ()))
        stems = [self.environment.site.joinpath(*parts) for parts in roots]
        return tuple(home for stem in stems for home in (str(stem / "_")[:-1], f"{stem}.py"))

    def plan(self, suspicion: Suspicion) -> dict[str, object] | None:
        """Instruct the agent."""
        if not self._lenders:
            return None
        hosts = {n: self._closure([Requirement(n)]) - {n} for n in self._named - self._users}
        asked = self._named | self._offered | {"pytest"}
        return {
            "users": self._homes(self._users.difference(_RUNNER)),
            "subject": self._homes([self.setup.subject.name]),
            # Each with the modules that bring it along.
            "modules": {
                module: [r for h in hosts if name in hosts[h] for r in self._roots.get(h, ())]
                for module, name in self._lenders.items()
            },
            "packages": {name: module for module, name in sorted(self._lenders.items())},
            "incidental": [
                module
                for module, name in self._lenders.items()
                if name not in asked and module.partition(".")[0] not in self.mentioned
            ],
            "withheld": sorted({module for module, _ in suspicion.essential}),
            "spared": sorted(str(self.environment.site / file) for file in suspicion.spared),
        }

    def suspicion(self, events: Iterable[Event]) -> Suspicion:
        """Sort the imports that the agent let pass."""
        essential, spared, undecided = set(), set(), set()
        for event in (event for event in events if not event["withheld"]):
            module, frames = event["module"], [Frame(*frame) for frame in event["frames"]]
            if self._is_optional(module, frames):
                spared.add(self._place(frames[0]))
                if self._is_undecided(module, frames):
                    undecided.add((self._owner(frames[0]), module))
            elif not any(imports.handling(frame.file, frame.line).forgives for frame in frames):
                essential.add((module, self._place(frames[0])))
        spared -= {file for _, file in essential}
        return Suspicion(frozenset(essential), frozenset(spared), frozenset(undecided))

    def _is_undecided(self, module: str, frames: list[Frame]) -> bool:
        """Whether the subject led a dependency to an import that nothing marks as optional."""
        subject, package = self.setup.subject.name, self._lenders[module]
        owners = list(map(self._owner, frames))
        return (
            subject in owners[1:]
            and owners[0] != subject
            and package not in {*self._offered, *_RUNNER}
            and not self._lists(frames[0], package)
            and not any(self._names(frame, module) for frame in frames)
            and not any(imports.handling(*frame[:2]).catches for frame in frames)
            and not any(imports.handling(*frames[0][:2]))
        )

    def _breaks_a_dependency(self, module: str, frames: list[Frame]) -> bool:
        """Whether a dependency cannot even be imported without the module."""
        certain = itertools.takewhile(
            lambda frame: self._module(frame) and not any(imports.handling(*frame[:2])), frames
        )
        roots = {
            r for name in self._users - {self.setup.subject.name} for r in self._roots.get(name, ())
        }
        is_root = any(self._module(frame) in roots for frame in certain)
        return is_root and not any(self._names(frame, module) for frame in frames)

    def _is_optional(self, module: str, frames: list[Frame]) -> bool:
        """Whether an import serves only those users who bring the package themselves."""
        subject, package = self.setup.subject, self._lenders[module]
        own = [frame for frame in frames if frame.file.startswith(self._homes([subject.name]))]
        is_main = any(self._module(frame) in imports.main_modules(subject) for frame in own)
        is_main &= not any(imports.handling(*frame[:2]).avoids for frame in own)
        if package == "pytest":
            # Code that imports pytest is run by it, unless all who import the library get there.
            is_certain = all(self._module(f) and not any(imports.handling(*f[:2])) for f in frames)
            is_for_all = is_main if own else self._breaks_a_dependency(module, frames)
            return not (is_certain and is_for_all) or self._is_plugin(self._owner(frames[0]))
        if is_main:
            return False
        is_tried = any(imports.handling(*frame[:2]).catches for frame in own)
        if not is_tried and self._breaks_a_dependency(module, frames):
            return False
        is_named = package in self._named

        def says_so(frame: Frame) -> bool:
            place = f"/{self._place(frame)} {frame.function}".lower()
            is_for_it = self._names(frame, module) or _FOR_OTHERS.search(place)
            return imports.handling(*frame[:2]).catches or bool(is_named and is_for_it)

        if package in self._offered or any(map(says_so, own)):
            return True
        if all(map(self._module, frames)):
            # The tests may have imported a dependency before the subject got to it.
            outer = self._module(frames[-1]) or ""
            uses = imports.mentioning(subject, outer.partition(".")[0])
            return not own and "." in outer and all(use.module != outer for use in uses)
        return not own or (
            is_named
            and (
                module.partition(".")[0] in self.mentioned
                or any(map(says_so, frames))
                or (frames[0] not in own and self._lists(frames[0], package))
            )
        )

    def _place(self, frame: Frame) -> str:
        return Path(frame.file).relative_to(self.environment.site).as_posix()

    def _module(self, frame: Frame) -> str | None:
        """The module that a frame is importing, unless it is running a function."""
        return imports.module_of(self._place(frame)) if frame.function == "<module>" else None

    def _names(self, frame: Frame, module: str) -> bool:
        """Whether a file or function is named for the module."""
        return module.partition(".")[0].lower() in f"{self._place(frame)} {frame.function}".lower()

    def _owner(self, frame: Frame) -> str:
        return min(name for name in self._users if frame.file.startswith(self._homes([name])))

    def _lists(self, frame: Frame, package: str) -> bool:
        """Whether the frame's own package names that one, in one of its extras."""
        return package in map(name_of, self.environment.installed[self._owner(frame)].requires)

    def _is_plugin(self, package: str) -> bool:
        files = (f for f in self.environment.files(package) if f.endswith("/entry_points.txt"))
        return any(b"[pytest11]" in (self.environment.site / file).read_bytes() for file in files)
