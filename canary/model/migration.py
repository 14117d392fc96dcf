"""Giving findings to a report that was written before there were any."""

import re
from collections.abc import Iterator
from typing import Any

from canary.model.findings import Code, Light

Document = dict[str, Any]

_OF_VERDICTS = {
    "uninstallable": Code.TESTS_UNINSTALLABLE,
    "infrastructure": Code.INFRASTRUCTURE,
    "nothing-ran": Code.NOTHING_RAN,
    "unproven": Code.OTHER_CODE_RAN,
}
_OF_LANES = {"release": Code.UNPUBLISHED, "shards": Code.MISSING_SHARD}


def _of_cell(cell: Document) -> Iterator[Document]:
    verdict, light, problems = cell["verdict"], Light(cell["status"]), cell.get("problems", ())
    code = _OF_VERDICTS.get(verdict, Code.UNSPECIFIED)
    if light is Light.RED and verdict == "uninstallable" and problems:
        code = Code.UNINSTALLABLE
    elif light is not Light.INCONCLUSIVE:
        yield {"code": Code.FAILED if light is Light.RED else Code.PASSED, "message": verdict}
    for message in problems or [verdict] * (light is Light.INCONCLUSIVE):
        yield {"code": code, "message": message}
    for note in cell.get("notes", ()):
        if held := re.match(r"(\S+) \S+ was not tested; ", note):
            yield {"code": Code.HELD_BACK, "message": note, "package": held[1]}


def _of_lane(problem: Document) -> Document:
    usual = _OF_LANES.get(problem["lane"], Code.UNSPECIFIED)
    is_idle = problem["message"] == "nothing was left to run"
    return {**problem, "code": Code.NOTHING_LEFT if is_idle else usual}


def with_findings(report: Document) -> Document:
    """Return the report with the findings that give each cell the status it had."""
    if "findings" in report:
        return report
    return {
        **report,
        "cells": [{**cell, "findings": list(_of_cell(cell))} for cell in report["cells"]],
        "findings": list(map(_of_lane, report.get("problems", ()))),
    }
