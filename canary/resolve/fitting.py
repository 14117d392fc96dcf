"""Fitting the tests' requirements around the versions that users get, and never the reverse."""

import contextlib
from collections.abc import Iterable
from dataclasses import dataclass, replace

from packaging.requirements import Requirement

from canary._util.errors import Conflict, Uninstallable
from canary.model.cell import Setup
from canary.model.pins import Request, Resolution, exactly, name_of
from canary.resolve.resolver import Resolver

# Stands for the project where its own test requirements, and no package, set a cap.
_PROJECT = ""


def _unbounded(line: str) -> str:
    requirement = Requirement(line)
    return f"{requirement.name}[{','.join(sorted(requirement.extras))}]"


@dataclass(frozen=True)
class Fitting:
    resolver: Resolver
    setup: Setup

    def resolve(self, request: Request) -> Resolution:
        """Resolve the subject as a user would, then add what the tests need."""
        if request.at_once:
            return self._together(request)
        together = None
        # Mostly the tests' requirements change nothing, and this one visit to the index is enough.
        if not request.lowest:
            with contextlib.suppress(Uninstallable):
                together = self._together(request)
        alone = self._solve((), request)
        if not self.setup.test_requirements or (together and not _moved(alone, together)):
            return replace(together or alone, for_users=alone.versions)
        try:
            return replace(self._around(alone, request), for_users=alone.versions)
        except Uninstallable as error:
            raise error.restated(only_for_tests=True) from None

    def _solve(self, tests: Iterable[str], request: Request) -> Resolution:
        requirements = (self.setup.subject.requirement, *tests)
        return self.resolver.solve(self.setup.python, requirements, request)

    def _together(self, request: Request) -> Resolution:
        freed = {name_of(line) for holder, line in request.uncapped if holder == _PROJECT}
        tests = (_unbounded(t) if name_of(t) in freed else t for t in self.setup.test_requirements)
        return replace(self._solve(tests, request), uncapped=request.uncapped)

    def _around(self, alone: Resolution, request: Request) -> Resolution:
        kept = replace(request, lowest=False, prefer=(*request.prefer, *alone.pins))
        # With preferences alone, a new plugin would push an upstream aside where an older one fits.
        held = replace(kept, constraints=(*kept.constraints, *exactly(alone.pins)))
        with contextlib.suppress(Conflict):
            if not _moved(alone, together := self._together(held)):
                return together
        others = (line for line in kept.constraints if name_of(line) not in dict(alone.pins))
        theirs = self._together(replace(kept, constraints=tuple(others)))
        moved = _moved(alone, theirs)
        if any(name in self.setup.chosen for name in moved):
            return self._together(kept)
        subject, tests = self.setup.subject.name, self.setup.test_requirements
        holders = [_PROJECT, *(name for name in theirs.versions if name not in alone.versions)]
        # A dependency's own cap is met already, but not that of an extra which the tests ask for.
        with_extras = (name_of(line) for line in tests if Requirement(line).extras)
        holders += sorted(set(with_extras) - {*holders, subject})
        uncapped = [(holder, name) for holder in holders for name in moved]
        if subject in map(name_of, tests):  # An extra for tests.
            uncapped += [(subject, line) for name in moved for line in self.setup.unbounded(name)]
        return self._together(replace(held, uncapped=tuple(uncapped)))


def _moved(alone: Resolution, together: Resolution) -> list[str]:
    """The packages that users get, and of which the tests would get another release."""
    theirs = set(together.packages)
    return [package.name for package in alone.packages if package not in theirs]
