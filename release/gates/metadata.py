"""Run `twine check`. A warning refuses if it newly spoils the page on PyPI."""

import logging
import re
from logging.handlers import BufferingHandler

import rich
from twine.commands import check
from twine.exceptions import TwineException

from canary.gating.packages import Archive
from release.gates.support import earlier
from release.gates.support.candidate import Candidate
from release.gates.support.findings import Findings, Note, Problem, Summary

# How a page in Markdown begins: with a heading or a badge.
_MARKDOWN = re.compile(r"#+ \S|\[?!\[")
_README = "Set `readme` in [project] to a file that renders, such as README.md."


def _complaint(archive: Archive, *, strict: bool) -> str | None:
    # twine prints its verdict through rich, and logs its reasons.
    reasons = BufferingHandler(capacity=1000)
    check.logger.setLevel(logging.WARNING)
    check.logger.addHandler(reasons)
    try:
        with rich.get_console().capture():
            has_failed = check.check([str(archive.path)], strict=strict)
    finally:
        check.logger.removeHandler(reasons)
    said = " ".join(record.getMessage() for record in reasons.buffer)
    return f"twine: {' '.join(said.split())}" if has_failed else None


def _spoils_the_page(archive: Archive) -> bool:
    """Say whether PyPI shows no description, or Markdown as if it were reStructuredText."""
    text = archive.metadata.get("description", "").strip()
    is_untyped = not archive.metadata.get("description_content_type")
    return text in ("", "UNKNOWN") or (is_untyped and bool(_MARKDOWN.match(text)))


def _check(candidate: Candidate, archive: Archive) -> Findings:
    try:
        warning = _complaint(archive, strict=True)
        error = warning and _complaint(archive, strict=False)
    except TwineException as failure:
        cause = str(failure).replace(str(archive.path), str(archive))
        yield Problem(f"twine: {cause}", "Correct the project's metadata.")
        return
    if error:
        yield Problem(error, _README)
    elif warning:
        last = earlier.last(candidate) if _spoils_the_page(archive) else None
        is_new = _spoils_the_page(archive) and not (last and _spoils_the_page(last.wheel))
        yield Problem(warning, _README) if is_new else Note(warning)


def examine(candidate: Candidate) -> Findings:
    for archive in candidate.built.files:
        yield from _check(candidate, archive)
    yield Summary("twine check passes")
