"""The README's Python blocks fit the wheel, and the dependencies that users get with it."""

import re

from canary._util.words import counted
from canary.api import check, documents, options
from canary.api.audit import audit
from canary.api.options import Fault
from release.gates.support.candidate import Candidate
from release.gates.support.findings import Findings, Note, Problem, Summary, Unknown, advisory

_STILL_WORKING = (Fault.DEPRECATED, Fault.PRIVATE)


def _audited(candidate: Candidate) -> Findings:
    source = candidate.source
    wheel = candidate.built.wheels[0]
    names = [name for name in source.files if re.fullmatch(r"(?i)readme\.(md|markdown)", name)]
    pages = [documents.read(source.folder / name, source.folder, wheel) for name in names]
    if not (pages := pages or documents.readme(wheel)):
        yield Summary("not checked: there is no README in Markdown")
        return
    chosen = options.load(candidate.project)
    wanted = (
        check.dependencies(candidate.fetcher, wheel) if check.reach_beyond(pages, wheel) else []
    )
    upstreams, missed = check.fetch_all(
        candidate.fetcher, map(str, wanted), candidate.options.as_of
    )
    found = audit(pages, wheel, upstreams, chosen, problems=missed)
    for finding in found.findings:
        fix = "Mend the block, or mark the line with `# canary: ignore`."
        yield Note(finding) if finding.kind in _STILL_WORKING else Problem(str(finding), fix)
    yield from map(Unknown, found.problems)
    yield Summary(f"{counted(len(found.findings), 'finding')} in {counted(found.blocks, 'block')}")


def examine(candidate: Candidate) -> Findings:
    findings = _audited(candidate)
    return findings if candidate.options.strict_readme else advisory(findings, "strict-readme")
