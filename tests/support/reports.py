"""Reports built from values, for tests of what reads a report."""

import datetime as dt
from collections import Counter

from canary.model.findings import Code, Finding, Light
from canary.model.outcome import Failure, Status
from canary.model.report import Cause, CellReport, Report, Verdict, with_results

ERROR = "TypeError: the answer has moved"
A, B = "tests/test_app.py::test_a", "tests/test_app.py::test_b"
_CODES = {Light.GREEN: Code.PASSED, Light.RED: Code.FAILED, Light.INCONCLUSIVE: Code.UNSPECIFIED}
_TODAY = dt.datetime.now(dt.UTC).replace(microsecond=0)


def cell(dep="1.0", *failing, lane="fresh", python="3.11.7", tests=None, error=ERROR, **more):
    """A cell with its results. The tests that are not `failing` pass, unless `tests` says else."""
    results = dict.fromkeys((A, B), Status.PASSED) if tests is None else dict(tests)
    results |= {test: Status.FAILED for test in failing if "::" in test}
    verdict = more.pop("verdict", Verdict.FAILED if failing else Verdict.PASSED)
    facts = {
        "findings": (Finding(_CODES[verdict.light], verdict), *more.pop("also", ())),
        "subject": "app 1.0",
        "upstreams": {"dep": dep},
        "packages": {"app": "1.0", "dep": dep},
        "counts": dict(Counter(map(str, results.values()))),
        "failures": tuple(Failure(test, error, where="app/core.py:4") for test in failing),
        "output": f"E   {error}" if failing else None,
    }
    return CellReport(lane=lane, python=python, verdict=verdict, **{**facts, **more}), results


def obstructed(verdict=Verdict.INFRASTRUCTURE, problem="the index is down", **more):
    findings = (Finding(more.pop("code", Code(verdict)), problem),)
    facts = {"upstreams": {}, "packages": {}, "findings": findings, "output": problem}
    return cell(tests={}, verdict=verdict, **{**facts, **more})


def cause(last_good="1.0", first_bad="2.0", *tests, **more):
    facts = {"package": "dep", "error": ERROR, "where": "app/core.py:4", "lanes": ("fresh",)}
    return Cause(last_good=last_good, first_bad=first_bad, tests=tests or (A,), **{**facts, **more})


def report(*parts, days_ago=0, **more):
    """`parts` are cells, causes and findings, in any order."""
    cells = [part for part in parts if isinstance(part, tuple)]
    whole = Report(
        started=_TODAY - dt.timedelta(days=days_ago),
        cells=tuple(found for found, _ in cells),
        causes=tuple(part for part in parts if isinstance(part, Cause)),
        findings=tuple(part for part in parts if isinstance(part, Finding)),
        folder="runs/1",
        **more,
    )
    return with_results(whole, [results for _, results in cells])
