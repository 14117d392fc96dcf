"""What a gate can say, and how that adds up to its result."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from canary._util.errors import Interrupted
from canary.model.findings import Light
from release.manifest import GateResult


@dataclass(frozen=True)
class Problem:
    cause: str
    fix: str

    def __str__(self) -> str:
        return f"{self.cause.rstrip('.')}. {self.fix}"


class Unknown(str):
    """Something that the gate could not establish."""


class Note(str):
    """Something to know that is no obstacle."""


class Summary(str):
    """What the gate established if it passes, in a few words."""

    qualifier: str | None = None


class Skipped(Summary):
    """Why the gate had nothing to check, or was told not to."""

    qualifier = "skipped"


class Reported(Summary):
    """What the gate found, and has no leave to refuse."""

    qualifier = "reported"


Finding = Problem | Unknown | Note | Summary
Findings = Iterator[Finding]


def advisory(findings: Findings, setting: str) -> Findings:
    """For a gate that only reports until `setting` turns it on."""
    would_refuse = is_unsure = False
    try:
        for finding in findings:
            would_refuse |= isinstance(finding, Problem)
            is_unsure |= isinstance(finding, Unknown)
            if isinstance(finding, Problem):
                yield Note(finding.cause)
            else:
                yield Note(finding) if isinstance(finding, Unknown) else finding
    except Interrupted:
        raise
    except Exception as error:  # Not even a fault of ours lets it stop a release.
        yield Skipped("not checked")
        yield Note(error)
    if would_refuse or is_unsure:
        yield Reported(f"{setting} would refuse this" if would_refuse else "not all was checked")


def judge(gate: str, findings: Iterable[Finding], waiver: str | None) -> GateResult:
    found = list(findings)

    def texts(kind: type) -> tuple[str, ...]:
        return tuple(dict.fromkeys(str(f) for f in found if isinstance(f, kind)))

    problems, unknowns = texts(Problem), texts(Unknown)
    status = Light.RED if problems else Light.INCONCLUSIVE if unknowns else Light.GREEN
    ok = status is Light.GREEN
    qualifiers = (f.qualifier for f in found if isinstance(f, Summary) and f.qualifier)
    return GateResult(
        name=gate,
        ok=ok,
        status=status,
        summary="; ".join(texts(Summary)) if ok else "",
        qualifier=next(qualifiers, None) if ok else None,
        problems=(*problems, *unknowns),
        notes=texts(Note),
        waiver=None if ok else waiver,
    )
