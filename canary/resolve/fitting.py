"""Fitting the tests' requirements around the versions that users get, and never the reverse."""

import contextlib
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

from packaging.requirements import Requirement

from canary._util.errors import Conflict, Uninstallable
from canary.model.pins import Request, Resolution, exactly, name_of
from canary.model.python import Python
from canary.resolve.resolver import Resolver

# Stands for the project where its own test requirements, and no package, set a cap.
_PROJECT = ""


def _unbounded(line: str) -> str:
    requirement = Requirement(line)
    return f"{requirement.name}[{','.join(sorted(requirement.extras))}]"


@dataclass(frozen=True)
class Fitting:
    resolver: Resolver
    python: Python
    subject: str
    tests: tuple[str, ...]
    # The packages whose versions the user chose for this run, on the command line.
    chosen: Collection[str]
    # The subject's requirement on a package, without its bound.
    unbounded: Callable[[str], tuple[str, ...]]

    def resolve(self, request: Request) -> Resolution:
        """Resolve the subject as a user would, then add what the tests need."""
        if request.at_once:
            return self._together(request)
        together = None
        # Mostly the tests' requirements change nothing, and this one visit to the index is enough.
        if not request.lowest:
            with contextlib.suppress(Uninstallable):
                together = self._together(request)
        alone = self.resolver.solve(self.python, (self.subject,), request)
        if not self.tests or (together and not _moved(alone, together)):
            return replace(together or alone, for_users=alone.versions)
        try:
            return replace(self._around(alone, request), for_users=alone.versions)
        except Uninstallable as error:
            raise error.restated(only_for_tests=True) from None

    def _together(self, request: Request) -> Resolution:
        freed = {name_of(line) for holder, line in request.uncapped if holder == _PROJECT}
        tests = (_unbounded(line) if name_of(line) in freed else line for line in self.tests)
        found = self.resolver.solve(self.python, (self.subject, *tests), request)
        return replace(found, uncapped=request.uncapped)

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
        if any(name in self.chosen for name in moved):
            return self._together(kept)
        holders = [_PROJECT, *(name for name in theirs.versions if name not in alone.versions)]
        # A dependency's own cap is met already, but not that of an extra which the tests ask for.
        with_extras = (name_of(line) for line in self.tests if Requirement(line).extras)
        holders += sorted(set(with_extras) - {*holders, name_of(self.subject)})
        uncapped = [(holder, name) for holder in holders for name in moved]
        if (subject := name_of(self.subject)) in map(name_of, self.tests):  # An extra for tests.
            uncapped += [(subject, line) for name in moved for line in self.unbounded(name)]
        return self._together(replace(held, uncapped=tuple(uncapped)))


def _moved(alone: Resolution, together: Resolution) -> list[str]:
    """The packages that users get, and of which the tests would get another release."""
    theirs = set(together.packages)
    return [package.name for package in alone.packages if package not in theirs]
