"""Run `twine check --strict`."""

import logging
from logging.handlers import BufferingHandler

import rich
from twine.commands import check
from twine.exceptions import TwineException

from canary.gating.packages import Archive
from release.gates.support.candidate import Candidate
from release.gates.support.findings import Findings, Problem, Summary

_README = "Set `readme` in [project] to a file that renders, such as README.md."


def _check(archive: Archive) -> Findings:
    # twine prints its verdict through rich, and logs its reasons.
    reasons = BufferingHandler(capacity=1000)
    check.logger.setLevel(logging.WARNING)
    check.logger.addHandler(reasons)
    try:
        with rich.get_console().capture():
            has_failed = check.check([str(archive.path)], strict=True)
    except TwineException as error:
        cause = str(error).replace(str(archive.path), str(archive))
        yield Problem(f"twine: {cause}", "Correct the project's metadata.")
        return
    finally:
        check.logger.removeHandler(reasons)
    if has_failed:
        said = " ".join(record.getMessage() for record in reasons.buffer)
        yield Problem(f"twine: {' '.join(said.split())}", _README)


def examine(candidate: Candidate) -> Findings:
    for archive in candidate.built.files:
        yield from _check(archive)
    yield Summary("twine check --strict passes")
