"""Markdown for GitHub in which text from tests and packages stays text.

GitHub finds mentions and references after it has parsed the Markdown, so a backslash does not stop
them. It leaves code alone, so whatever is not a plain word is set as code.
"""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence

from canary._util.words import counted, shortened, visible
from canary.model.outcome import INSTALL
from canary.model.report import Cause, Report, Sighting
from canary.views import causes, failures

_PLAIN_WORD = re.compile(r"(?!.*(?:www\.|gh-\d))\(?[a-z0-9][a-z0-9.+'-]*\)?[.,:;]?", re.IGNORECASE)
_PLAIN_LINK = re.compile(r"https?://[\w.~:/?#&=%+-]+", re.ASCII)
_LONGEST_LINE = 1000
_MOST_ITEMS = 20
_MOST_ERRORS = 12
_LOG_SIZE = 6000
_CUT = "The rest is too long for GitHub. The report has all of it."


def _backticks(content: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", content))])


def code(content: str) -> str:
    content = shortened(visible(content), _LONGEST_LINE)
    ticks = _backticks(content, 1)
    padding = " " if len(ticks) > 1 else ""
    return f"{ticks}{padding}{content}{padding}{ticks}" if content.strip() else ""


def text(content: str) -> str:
    words = shortened(visible(content), _LONGEST_LINE).split()
    risky = [place for place, word in enumerate(words) if not _PLAIN_WORD.fullmatch(word)]
    if risky:
        span = slice(risky[0], risky[-1] + 1)
        words[span] = [code(" ".join(words[span]))]
    return " ".join(words)


def fenced(lines: Iterable[str], longest: int = _LONGEST_LINE) -> str:
    content = "\n".join(shortened(visible(line.expandtabs()), longest) for line in lines)
    fence = _backticks(content, 3)
    return f"{fence}text\n{content}\n{fence}"


def bullets(items: Sequence[str]) -> str:
    """Render a list of items that are Markdown already."""
    more = [f"and {len(items) - _MOST_ITEMS} more"] if len(items) > _MOST_ITEMS else []
    return "\n".join(f"- {item}" for item in (*items[:_MOST_ITEMS], *more))


def folded(title: str, content: str) -> str:
    return f"<details><summary>{title}</summary>\n\n{content}\n\n</details>"


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Render a table. A bar ends a column even in code, and backslashes before it are unsafe."""
    body = ([re.sub(r"\\*\|", r"\\|", entry) for entry in row] for row in rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *body))


def document(blocks: Iterable[str], most_bytes: int) -> str:
    """Join the blocks that fit, each whole, so that no fence is ever cut open."""
    kept, room, is_cut = [], most_bytes - len(_CUT) - 1, False
    for block in filter(None, blocks):
        if (size := len(block.encode()) + 2) <= room:
            kept.append(block)
            room -= size
        else:
            is_cut = True
    return "\n\n".join([*kept, _CUT] if is_cut else kept) + "\n"


def log(output: str) -> str:
    return folded("The end of the log", fenced(output[-_LOG_SIZE:].splitlines()))


def of_cause(cause: Cause) -> Iterator[str]:
    """Render what follows a cause's headline."""
    yield fenced([cause.error, *([f"at {cause.where}"] if cause.where else [])])
    urls = filter(None, (cause.compare, *cause.links))
    links = (f"<{url}>" if _PLAIN_LINK.fullmatch(url) else code(url) for url in urls)
    yield bullets([*map(text, causes.circumstances(cause)), *links])
    if cause.reproduce:
        # Half of a command is of no use.
        yield f"To reproduce it:\n\n{fenced([cause.reproduce], sys.maxsize)}"
    if tests := [code(test) for test in cause.tests if test != INSTALL]:
        yield folded(counted(len(tests), "test"), bullets(tests))


def of_failures(report: Report, seen: Iterable[Sighting]) -> Iterator[str]:
    groups = failures.grouped(seen)
    for group in groups[:_MOST_ERRORS]:
        yield fenced([group.error, *(f"  {line}" for line in failures.details(report, group))])
    if len(groups) > _MOST_ERRORS:
        yield f"The report has {counted(len(groups) - _MOST_ERRORS, 'more error')}."
