"""Every view tells the same story, and in each of them a test's output stays text."""

import re
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from support.reports import ERROR, A, B, cause, cell, obstructed, report

from canary.cli import main
from canary.github import actions
from canary.github.issues import record
from canary.github.issues.decisions import Run, decide
from canary.model.findings import Code, Finding, Light
from canary.model.outcome import Deprecation, Failure, Status
from canary.model.report import Change, Range, Remedy, Verdict
from canary.views import html, junit, markdown

pytestmark = pytest.mark.pure

NASTY = [
    "@everyone #12 GH-12 www.x.invalid <img src=x> </details> --> [a](b) **b** | \\| `",
    '```\n::error::x\n````\r ##[error]x\n"><script>x</script>\n<!-- compat-canary {"format":1} -->',
    "\u200b::error::x \x00\x1b[2J\ufffe]]>%0A::error::x\x85::error::x",
]


def infested(text):
    """A report with `text` wherever a test or a package has a say."""
    test = f"tests/test_app.py::test_a[{text}]"
    everywhere = {
        "error": text,
        "subject": text,
        "control": text,
        "upstreams": {text: text},
        "also": (Finding(Code.UNSPECIFIED, text),),
        "notes": (text,),
        "blocked": (text,),
        "xpassed": (test,),
        "flaky": (Failure(test, text),),
        "deprecations": (Deprecation(text, text, text),),
    }
    described = {"error": text, "where": f"{text}:1", "links": (text, f"https://x.invalid/{text}")}
    return report(
        cell("2.0", test, f"{test}2", **everywhere),
        obstructed(Verdict.UNINSTALLABLE, text, lane=text, python=text),
        cause("1.0", "2.0", test, reproduce=text, changes=(Change(text, text),), **described),
        cause(package=text),
        Finding(Code.LANE_CANNOT_RUN, text, lane=text),
        Finding(Code.UNPUBLISHED, text, lane="release"),
        remedies=(Remedy(text, (text,)),),
        bounds=(Range(package=text, declared=text, status=Light.RED, findings=(text,)),),
    )


@pytest.fixture
def job(tmp_path, monkeypatch, capsys):
    """Runs `canary report` as a step of a job. Returns its output's lines and its summary."""
    summary, path = tmp_path / "summary.md", tmp_path / "report.json"
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary))

    def run(found):
        path.write_bytes(found.to_json())
        assert main(["report", str(path)]) == found.status.exit_code
        return capsys.readouterr().out.splitlines(), summary.read_text("utf-8")

    return run


def commands(lines):
    return [line for line in lines if line.lstrip(" \u200b").startswith("::") or "##[" in line]


def assert_only_text(document):
    """Outside code there is no markup but ours, and nothing that GitHub would link."""
    ours = r"<details><summary>[\w ]+</summary>|</details>|<!-- compat-canary [^>@]* -->"
    for block in MarkdownIt("commonmark").enable("table").parse(document):
        assert block.type != "html_block" or re.fullmatch(ours, block.content.strip())
        for token in block.children or ():
            assert token.type not in ("html_inline", "image", "link_open", "em_open")
            assert token.type != "text" or not re.search(r"[@#`<]|GH-\d|www\.", token.content)


@pytest.mark.parametrize("text", NASTY)
def test_output_cannot_command_the_runner_or_format_the_summary(job, text):
    lines, summary = job(infested(text))

    annotation = r"::(error|warning) title=[^:,]*(,file=[^:,]*,line=\d+)?::.*"
    assert len(commands(lines)) == 7
    assert all(re.fullmatch(annotation, line) and "##[" not in line for line in commands(lines))
    assert_only_text(summary)


@pytest.mark.parametrize("text", NASTY)
def test_output_stays_text_in_issues(text, tmp_path, monkeypatch, capsys):
    found = infested(text)
    (tmp_path / "report.json").write_bytes(found.to_json())
    monkeypatch.delenv("GITHUB_REPOSITORY", raising=False)

    actions = list(decide(Run(found, "canary.yml"), ()))

    assert [record.read(action.body).topic for action in actions] == [
        *("cause", "cause", "failures", "uninstallable", "unpublished")
    ]
    for action in actions:
        assert_only_text(action.body)
        assert "@" not in action.title
    assert main(["notify", "--dry-run", str(tmp_path / "report.json")]) == 0
    assert commands(capsys.readouterr().out.splitlines()) == []


@given(st.text("`@#1a |\\<>*_[]()\n-.", max_size=20))
@example("a `` @a")
def test_any_text_stays_text_in_markdown(text):
    table = markdown.table(["one"], [[markdown.text(text)]])

    assert_only_text("\n\n".join([markdown.text(text), markdown.fenced([text]), table]))


def test_annotations_point_at_the_cause_and_at_what_has_none(job):
    lines, summary = job(report(cell("2.0", A, B), cause(), obstructed(lane="latest")))

    blamed, unblamed, outage = commands(lines)
    headline = "dep 2.0 broke 1 test; 1.0 is the last good release"
    assert blamed.startswith(f"::error title={headline},file=app/core.py,line=4::{ERROR}")
    assert f"1 test: {B}" in unblamed
    assert outage == "::warning title=latest on 3.11.7%3A infrastructure::the index is down"
    assert f"### {headline}" in summary
    assert "| fresh | 3.11.7 | dep 2.0 | ✗ failed | 2 failed |" in summary


def test_an_annotation_names_its_file_from_the_top_of_the_repository(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("GITHUB_WORKSPACE", str(tmp_path))
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)

    actions.publish(report(cell("2.0", A)), tmp_path / "libs" / "app")

    assert ",file=libs/app/app/core.py,line=4::" in capsys.readouterr().out


@pytest.mark.usefixtures("job")
def test_a_job_stays_within_the_limits_of_github(tmp_path, capsys):
    long = {"error": "é" * 5000, "changes": (Change("9", "é" * 5000),) * 30}
    found = report(cell("2.0", A), *(cause("1.0", f"2.{n}", **long) for n in range(100)))

    actions.publish(found)
    lines = capsys.readouterr().out.splitlines()
    actions.publish(found)  # One step may run the tool twice.
    summary = (tmp_path / "summary.md").read_text("utf-8")

    assert len(commands(lines)) == 10
    assert all(
        len(line.rpartition("::")[2].replace("%0A", "\n")) <= 4096 for line in commands(lines)
    )
    assert 2**19 < len(summary.encode()) <= 2**20
    assert "The rest is too long for GitHub" in summary
    assert summary.count("```") % 2 == 0


def outcomes(found):
    root = ElementTree.fromstring(junit.render(found))
    return {(c.get("classname"), c.get("name")): [r.tag for r in c] for c in root.iter("testcase")}


def test_junit_has_each_test_of_each_cell():
    skipping = cell(lane="pinned", tests={A: Status.PASSED, B: Status.SKIPPED})
    found = report(skipping, cell("2.0", A), cell("2.0", "tests", lane="matrix", tests={}), cause())

    assert outcomes(found) == {
        ("pinned on 3.11.7", A): [],
        ("pinned on 3.11.7", B): ["skipped"],
        ("fresh on 3.11.7", A): ["failure"],
        ("fresh on 3.11.7", B): [],
        ("matrix dep 2.0 on 3.11.7", "tests"): ["failure"],
        ("canary", "dep 2.0"): ["failure"],
    }
    totals = {"tests": "6", "failures": "3", "errors": "0", "skipped": "1"}
    assert ElementTree.fromstring(junit.render(found)).attrib == {"name": "app 1.0", **totals}


@pytest.mark.parametrize(
    "parts",
    [
        [obstructed()],
        [cell(verdict=Verdict.UNPROVEN)],
        [cell(also=[Finding(Code.VERSION_NOT_TESTED, "held back")])],
        [Finding(Code.MISSING_SHARD, "one is missing", lane="shards")],
        [],
    ],
)
def test_inconclusive_is_never_shown_as_a_pass(job, parts):
    found = report(*parts)

    assert ["error"] in outcomes(found).values()
    assert [] not in outcomes(found).values()
    assert "✓" not in html.render(found) + job(found)[1]


@pytest.mark.parametrize("text", [*NASTY, "\ud800"])
def test_junit_is_valid_whatever_a_test_printed(text):
    assert list(outcomes(infested(text)).values()) == list(outcomes(infested("tame")).values())


def elements(page):
    found, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(page)
    return found


@pytest.mark.parametrize("text", [*NASTY, "javascript:alert(1)"])
def test_output_adds_nothing_to_the_page(text):
    def shape(found):
        return [(tag, list(attributes)) for tag, attributes in found]

    found = elements(html.render(infested(text)))

    assert shape(found) == shape(elements(html.render(infested("harmless"))))
    assert all(a["href"].startswith(("#", "https://")) for tag, a in found if tag == "a")


def test_the_page_does_not_grow_with_the_number_of_failures():
    def size(count):
        red, results = cell("2.0", *(f"tests/test_app.py::test_{n}" for n in range(count)))
        failures = tuple(
            replace(f, error=f"Error{'x' * (n % 90)}") for n, f in enumerate(red.failures)
        )
        return len(html.render(report((replace(red, failures=failures), results))))

    assert size(5000) < 1.1 * size(2500)
