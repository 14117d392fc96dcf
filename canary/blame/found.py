"""What the inquiries of one run have found so far."""

from dataclasses import dataclass, field
from typing import NamedTuple

from canary.blame.one_test import OneTest
from canary.model.report import Cause, Remark, Remedy, merged
from canary.search.boundary import Boundary


class Proof(NamedTuple):
    """The two probes that show a cause, and the lab that can make more like them."""

    lab: OneTest
    boundary: Boundary


class Account(NamedTuple):
    """What explains one failure, and what has to be held back to mend it."""

    causes: tuple[Cause, ...]
    holds: tuple[Cause, ...]


@dataclass
class Blame:
    causes: tuple[Cause, ...] = ()
    # By the identity of a cause.
    proofs: dict[tuple[str, str, str], Proof] = field(default_factory=dict)
    # By test and error, so that other cells with the same failure need no search.
    accounts: dict[tuple[str, str], Account] = field(default_factory=dict)
    # The failures for which an older date or another Python has been tried.
    searched: set[tuple[str, ...]] = field(default_factory=set)
    leads: list[Cause] = field(default_factory=list)
    unsteady: list[str] = field(default_factory=list)
    remedies: list[Remedy] = field(default_factory=list)
    notes: list[Remark] = field(default_factory=list)

    def add(self, cause: Cause) -> None:
        self.causes = merged((*self.causes, cause))

    def fullest(self, cause: Cause) -> Cause:
        return next((known for known in self.causes if known.identity == cause.identity), cause)

    def hints(self) -> dict[str, list[str]]:
        hints: dict[str, list[str]] = {}
        for cause in self.causes:
            hints.setdefault(cause.package, []).extend((cause.last_good, cause.first_bad))
        return hints
