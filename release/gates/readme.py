"""Check the README's Python blocks against the wheel and the dependencies that come with it."""

import re

from canary._util.words import counted
from canary.gating import apis
from release.gates.support.candidate import Candidate
from release.gates.support.findings import (
    Findings,
    Note,
    Problem,
    Skipped,
    Summary,
    Unknown,
    advisory,
)

_README = re.compile(r"(?i)readme\.(md|markdown)")


def _audited(candidate: Candidate) -> Findings:
    source, wheel, as_of = candidate.source, candidate.built.wheels[0], candidate.options.as_of
    pages = [source.folder / name for name in source.files if _README.fullmatch(name)]
    found = apis.check_readme(candidate.project, candidate.catalog, wheel, pages, as_of)
    if not found:
        yield Skipped("not checked: there is no README in Markdown")
        return
    for finding in found.findings:
        fix = "Mend the block, or mark the line with `# canary: ignore`."
        yield Note(finding) if finding.kind in apis.STILL_WORKING else Problem(str(finding), fix)
    yield from map(Unknown, found.problems)
    yield Summary(f"{counted(len(found.findings), 'finding')} in {counted(found.blocks, 'block')}")


def examine(candidate: Candidate) -> Findings:
    findings = _audited(candidate)
    return findings if candidate.options.strict_readme else advisory(findings, "strict-readme")
