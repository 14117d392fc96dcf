"""The report as JUnit XML: a suite per cell. What is inconclusive is an error, never a pass."""

import re
from collections.abc import Iterator
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from canary.model.findings import Light
from canary.model.outcome import Failure, Status
from canary.model.report import CellReport, Report
from canary.views import bounds, causes, cells

# XML 1.0 has no way to spell these, not even as references.
_ILLEGAL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_TAGS = {Light.RED: "failure", Light.INCONCLUSIVE: "error"}


def _element(tag: str, text: str = "", /, **attributes: str) -> Element:
    def legal(value: str) -> str:
        return _ILLEGAL.sub(lambda match: ascii(match[0])[1:-1], value)

    element = Element(tag, {key: legal(value) for key, value in attributes.items()})
    element.text = legal(text)
    return element


def _case(suite: str, name: str, *results: Element) -> Element:
    # Many viewers ignore suites, and would fold the same test of two cells into one.
    case = _element("testcase", classname=suite, name=name)
    case.extend(results)
    return case


def _failure(tag: str, failure: Failure) -> Element:
    where = f"\nat {failure.where}" if failure.where else ""
    return _element(tag, failure.error + where, message=failure.error, type=failure.kind)


def _cases(report: Report, cell: CellReport) -> Iterator[Element]:
    suite, results = cells.name(cell), report.results(cell)
    failures = {failure.test: failure for failure in reversed(cell.failures)}
    flaky = {failure.test: failure for failure in cell.flaky}
    for test in {**results, **failures}:
        if test in failures:
            yield _case(suite, test, _failure("failure", failures[test]))
        elif test in flaky:
            yield _case(suite, test, _failure("flakyFailure", flaky[test]))
        elif cell.status is Light.INCONCLUSIVE:
            yield _case(suite, test, _element("skipped", message="the cell is inconclusive"))
        elif results[test] is Status.FAILED:
            yield _case(suite, test, _element("skipped", message="fails for a known cause"))
        elif results[test] in (Status.SKIPPED, Status.XFAILED):
            yield _case(suite, test, _element("skipped", message=results[test]))
        else:
            yield _case(suite, test)
    if cell.status is not Light.GREEN and (cell.problems or not failures):
        why = "; ".join(cell.problems) or cell.verdict
        result = _element(_TAGS[cell.status], why, message=why, type=cells.result(cell))
        yield _case(suite, "(cell)", result)


def _counted(element: Element) -> Element:
    tags = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    for attribute, tag in tags.items():
        element.set(attribute, str(sum(1 for _ in element.iter(tag))))
    return element


def _suite(report: Report, cell: CellReport) -> Element:
    suite = _element("testsuite", name=cells.name(cell), time=f"{cell.seconds:.3f}")
    pins = ElementTree.SubElement(suite, "properties")
    pins.extend(_element("property", name=n, value=version) for n, version in cell.packages.items())
    suite.extend(_cases(report, cell))
    if cell.output:
        suite.append(_element("system-out", cell.output))
    return _counted(suite)


def _findings(report: Report) -> Iterator[Element]:
    """Render what belongs to no cell."""

    def case(name: str, light: Light, title: str, *details: str) -> Element:
        if light is Light.GREEN:
            return _case("canary", name)
        return _case("canary", name, _element(_TAGS[light], "\n".join(details), message=title))

    for cause in (cause for cause in report.causes if not cause.known):
        name = f"{cause.package} {cause.first_bad}"
        yield case(name, Light.RED, causes.headline(cause), *causes.details(cause))
    for found in report.bounds:
        yield case(f"bounds of {found.package}", found.status, *bounds.lines(found))
    for problem in (finding for finding in report.findings if finding.is_problem):
        yield case(problem.lane or "", problem.status or Light.INCONCLUSIVE, problem.message)
    if not (report.cells or report.bounds or report.problems):
        yield case("(run)", Light.INCONCLUSIVE, "nothing ran")


def render(report: Report) -> bytes:
    root = _element("testsuites", name=cells.title(report) or "canary")
    root.extend(_suite(report, cell) for cell in report.cells)
    if findings := list(_findings(report)):
        suite = ElementTree.SubElement(root, "testsuite", name="canary")
        suite.extend(findings)
        _counted(suite)
    ElementTree.indent(root)
    document: bytes = ElementTree.tostring(_counted(root), "utf-8", xml_declaration=True)
    return document + b"\n"
