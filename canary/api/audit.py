"""Check documents against distributions, and report what does not fit."""

import ast
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.util import decode_source
from pathlib import PurePosixPath

from canary.api import markdown, rules
from canary.api.documents import Document, ships
from canary.api.library import Api
from canary.api.markdown import Block
from canary.api.options import ApiSettings, Fault
from canary.api.syntax import compiled, parse
from canary.api.uses import Examiner, Misuse
from canary.model.findings import Light
from canary.packages.distribution import Distribution

FORMAT = 1
_SILENCED = re.compile(r"#.*\bcanary:\s*ignore\b")


@dataclass(frozen=True, order=True)
class Flaw:
    file: str
    line: int
    kind: Fault
    message: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.message}"


@dataclass(frozen=True, kw_only=True)
class Audit:
    format: int = FORMAT
    status: Light
    # The version of each distribution that was used.
    against: dict[str, str]
    files: int
    blocks: int
    # Blocks that do not compile and are not meant to.
    fragments: int
    uses: int
    findings: tuple[Flaw, ...]
    # What could not be checked.
    problems: tuple[str, ...]


def _silenced(code: str) -> set[int]:
    """Return the lines with the comment, and those under a comment such as "Old way:"."""
    lines, is_counterexample = set(), False
    for number, line in enumerate(code.split("\n"), start=1):
        if not line.strip() or line.lstrip().startswith("#"):
            is_counterexample = bool(markdown.COUNTEREXAMPLE.match(line))
        if is_counterexample or _SILENCED.search(line):
            lines.add(number)
    return lines


def _runs_directly(tree: ast.Module, is_imported: bool) -> bool:
    for statement in tree.body:
        match statement:
            case ast.If(test=ast.Compare(left=ast.Name(id="__name__"))):
                return True
            case ast.Expr(value=ast.Call()) if not is_imported:
                return True
    return False


class _Auditor:
    def __init__(
        self,
        documents: Sequence[Document],
        subject: Distribution | None,
        upstreams: Sequence[Distribution],
        context: Sequence[Distribution],
        options: ApiSettings,
    ) -> None:
        own = [subject] if subject and all(subject.name != u.name for u in upstreams) else []
        self.versions = {d.name: d.version for d in (*own, *upstreams)}
        self._api = Api(*own, *upstreams, *context)
        self._subject, self._upstreams = subject.name if subject else "", upstreams
        others = [upstream for upstream in upstreams if upstream.name != self._subject]
        self._own_tops = frozenset(Api(*own).top_level - Api(*others).top_level)
        self._rules = rules.in_force(options.rules, self.versions)
        text = b"\n".join(document.content for document in documents).decode(errors="replace")
        self._planted = set(re.findall(r"\.(\w+) *(?::[^=\n]+)?=(?!=)", text))
        self._planted.update(re.findall(r"setattr\([^,]+,\s*['\"](\w+)", text))
        imports = re.findall(r"(?m)^\s*(?:from|import) (.+)", text)
        self._imported = set(re.findall(r"\w+", " ".join(imports)))
        self.counts: Counter[str] = Counter()
        self.problems: list[str] = []

    def findings(self, document: Document) -> Iterator[Flaw]:
        try:
            if document.is_page:
                page = re.sub(r"\r\n?", "\n", document.content.decode("utf-8-sig"))
                blocks = list(markdown.blocks(page))
                self.counts["blocks"] += len(blocks)
            else:
                blocks = [Block(decode_source(document.content), 0)]
        except (SyntaxError, ValueError, LookupError):
            self.problems.append(f"{document.name} is not UTF-8 text. Save it as UTF-8.")
            return
        # No library is held against itself, and a repository may hold several.
        checked = self.versions.keys() - {self._subject if document.is_source else ""}
        checked -= {
            d.name for d in self._upstreams if "/" in document.name and ships(d, document.name)
        }
        hidden = document.neighbours | (self._own_tops if document.is_source else frozenset())
        examiner = Examiner(self._api, checked, hidden, self._planted)
        for block in blocks:
            try:
                misuses = list(self._misuses(document, block.code, examiner))
            except RecursionError:
                self.problems.append(f"{document.name} is nested too deeply to be checked")
                continue
            silenced = _silenced(block.code) if misuses else set()
            for misuse in (m for m in misuses if silenced.isdisjoint(m.lines)):
                line = block.offset + misuse.lines[0]
                yield Flaw(document.name, line, misuse.kind, misuse.message)
        self.counts["uses"] += examiner.uses

    def _misuses(self, document: Document, code: str, examiner: Examiner) -> Iterator[Misuse]:
        try:
            # A block may well be the inside of a function, with its `return` and `await`.
            tree = parse(code) if document.is_page else compiled(code)
        except SyntaxError as error:
            if document.is_page and markdown.is_fragment(code, error):
                self.counts["fragments"] += 1
            else:
                # Python counts lines from the block's start, and the finding from the file's.
                cause = re.sub(r" \(detected at line \d+\)| on line \d+", "", error.msg)
                yield Misuse(Fault.SYNTAX, f"does not compile: {cause}", (error.lineno or 1,))
            return
        yield from examiner.examine(tree, code)
        is_imported = not document.is_page and PurePosixPath(document.name).stem in self._imported
        is_script = not document.is_source and _runs_directly(tree, is_imported)
        yield from rules.breaches(self._rules, code, is_script=is_script)


def audit(
    documents: Sequence[Document],
    subject: Distribution | None,
    upstreams: Sequence[Distribution],
    options: ApiSettings,
    *,
    context: Sequence[Distribution] = (),
    problems: Sequence[str] = (),
) -> Audit:
    """Check the documents. `context` is installed too, but nothing is checked against it."""
    rules.validate(options.rules)
    auditor = _Auditor(documents, subject, upstreams, context, options)
    found = {finding for document in documents for finding in auditor.findings(document)}
    findings = sorted(finding for finding in found if finding.kind not in options.ignore)
    problems = (*problems, *auditor.problems)
    is_unsure = problems or not auditor.counts["uses"]
    return Audit(
        status=Light.RED if findings else Light.INCONCLUSIVE if is_unsure else Light.GREEN,
        against=auditor.versions,
        files=len(documents),
        blocks=auditor.counts["blocks"],
        fragments=auditor.counts["fragments"],
        uses=auditor.counts["uses"],
        findings=tuple(findings),
        problems=problems,
    )
