"""A cause quotes the upstream's changelog and links to the commits, from the sdist alone."""

import pytest
from support import packages
from support.library import GOOD, QUICKLY

from canary.blame import changes, compare, papers
from canary.blame.papers import Papers
from canary.model import report
from canary.views import github, html

REPOSITORY = "https://github.com/acme/dep"
LINE = "Removed `dep.answer`, thanks @someone (#12) <img src=x> \x1b[2J ##[error]x"
SDIST = {
    "PKG-INFO": f"Metadata-Version: 2.1\nName: dep\nProject-URL: Source, {REPOSITORY}\n",
    "CHANGELOG.md": f"## v2.0\n\n- Faster.\n- {LINE}\n\n## v1.0\n\n- Removed `answer` at first.\n",
    "setup.py": "raise SystemExit('never run')",
}


@pytest.fixture
def app(app, index):
    app.blames = True
    app.lock("dep==1.0")
    index.add("dep", "2.0")
    return app


def test_the_line_and_the_link_are_in_every_view_and_stay_text(app, index):
    index.add_file("dep", *packages.sdist("dep", "2.0", SDIST))

    result = app.run("fresh", *QUICKLY)

    [cause] = result.report["causes"]
    link = f"{REPOSITORY}/compare/v1.0...v2.0"
    assert (cause["changelog"], cause["compare"]) == ([LINE], link)
    stored = report.load(app.report)
    summary, page = "\n".join(github.summary(stored)), html.render(stored)
    commands = "\n".join(annotation.command() for annotation in github.annotations(stored))
    for view in (result.output, summary, page, commands):
        assert link in view
        assert "thanks @someone" in view
        assert "\x1b" not in view
    assert "##[" not in result.output + commands
    assert "<img" not in page
    assert "- changelog: Removed `` `dep.answer`, thanks @someone (#12) <img" in summary


@pytest.mark.parametrize("fault", ["damaged", "missing", "stalling", "large"])
def test_the_cause_stands_whatever_is_wrong_with_the_sdist(app, index, monkeypatch, fault):
    name, content = packages.sdist("dep", "2.0", SDIST)
    index.add_file("dep", name, content[:40] if fault == "damaged" else content)
    index.faults[name] = {"missing": 404, "stalling": "stall"}.get(fault)
    if fault == "stalling":
        monkeypatch.setattr(changes, "PATIENCE", 0.2)
    if fault == "large":
        monkeypatch.setattr(papers, "LARGEST_DOWNLOAD", 10)

    [cause] = app.run("fresh", *QUICKLY).report["causes"]

    assert (cause["first_bad"], cause["changelog"], cause["compare"]) == ("2.0", [], None)


def test_a_floor_that_is_too_low_quotes_the_release_above_it_from_its_wheel(app, index):
    metadata = (
        "Metadata-Version: 2.1\nName: dep\nVersion: 2.1\n\n# Changes\n## 2.1\n- Add `answer`."
    )
    index.add("dep", "2.1", GOOD, files={"{info}/METADATA": metadata})
    app.declare("dep>=2")
    app.lock("dep==2.1")

    [cause] = app.run("lowest", *QUICKLY).report["causes"]

    assert (cause["first_bad"], cause["changelog"]) == ("2.0", ["Add `answer`."])


def link(texts=None, url=REPOSITORY):
    return compare.link("dep", "1.0.0", "2.0.0", Papers({"home_page": url}, texts or {}))


@pytest.mark.pure
@pytest.mark.parametrize(
    ("file", "text", "prefix"),
    [
        ("CHANGES.md", "## 2.0.0", ""),
        ("CHANGES.md", "## v2.0.0", "v"),
        ("CHANGES.md", f"## v2.0.0\n[0.2]: {REPOSITORY}/compare/v0.1.0...0.2.0", ""),
        ("CHANGES.md", f"See {REPOSITORY}/releases/tag/dep-0.9.0.", "dep-"),
        ("CHANGES.md", f"{REPOSITORY}/releases/tag/other-0.9.0 {REPOSITORY}/tree/v1.2", ""),
        ("CHANGES.md", "https://github.com/acme/other/releases/tag/v0.9.0", ""),
        ("setup.cfg", "[bumpversion]\ntag = True", "v"),
        ("setup.cfg", "[bumpversion]\ntag_name = {new_version}", ""),
        ("setup.cfg", "[versioneer]\ntag_prefix = dep-\n", "dep-"),
        ("pyproject.toml", '[tool.commitizen]\ntag_format = "v$version"', "v"),
        (".github/workflows/release.yml", "on:\n  push:\n    tags:\n      - 'v*'", "v"),
        ("RELEASING.md", "    git tag -a -s v0.3.0", "v"),
    ],
)
def test_the_tags_are_spelled_as_the_sdist_shows(file, text, prefix):
    assert link({file: text}) == f"{REPOSITORY}/compare/{prefix}1.0.0...{prefix}2.0.0"


@pytest.mark.pure
@pytest.mark.parametrize(
    ("url", "start"),
    [
        ("https://gitlab.com/acme/tools/dep/-/issues", "https://gitlab.com/acme/tools/dep/-"),
        ("https://codeberg.org/acme/dep.git", "https://codeberg.org/acme/dep"),
        ("https://git.sr.ht/~acme/dep", None),
        ("https://dep.invalid", None),
    ],
)
def test_only_a_forge_whose_address_is_known_gets_a_link(url, start):
    assert link(url=url) == (start and f"{start}/compare/1.0.0...2.0.0")
