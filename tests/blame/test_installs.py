"""A failed install names the release behind it, with proof, and never guesses."""

import shlex

import pytest
from support import packages
from support.library import BROKEN, GOOD, QUICKLY

from canary.cli import main

BREAKS = "raise SystemExit('the tool has changed')"
NO_COMPILER = "raise SystemExit(\"error: command 'gcc' failed: No such file or directory\")"


@pytest.fixture
def app(app, tmp_path, monkeypatch):
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "uv"))
    app.blames = True
    return app


def causes(result):
    found = result.report["causes"]
    assert all(cause["tests"] == ["(install)"] for cause in found)
    return {(c["package"], c["last_good"], c["first_bad"], c["phase"]) for c in found}


def remedy(result):
    [found] = result.report["remedies"]
    return {key: value for key, value in found.items() if value and key != "lane"}


def refusal(result):
    """The note that says why nothing is blamed."""
    assert (result.code, result.report["causes"], result.report["remedies"]) == (1, [], [])
    [note] = [n["message"] for n in result.report["notes"] if "is blamed" in n["message"]]
    return note


def reproduces(result, capsys):
    [cause] = result.report["causes"]
    capsys.readouterr()
    return main(shlex.split(cause["reproduce"])[1:]) != 0 and capsys.readouterr().err


def sdist(index, name, version, before="import tool", *, date="2020-06-01", static=True, **recipe):
    """Publish a release without a wheel. Unless it is `static`, uv builds it to resolve."""
    files = {f"{name}/__init__.py": GOOD}
    files |= packages.source_tree(name, version, before=before, **recipe)
    if static:
        files["PKG-INFO"] = f"Metadata-Version: 2.2\nName: {name}\nVersion: {version}\n"
    index.add_file(name, *packages.sdist(name, version, files), date=date)


def tool(index, name="tool"):
    """Publish a build requirement that breaks at 2.0."""
    index.add(name, "1.0", date="2019-01-01")
    index.add(name, "1.1", date="2020-09-01")
    index.add(name, "2.0", BREAKS, date="2021-03-01")
    index.add(name, "2.1", BREAKS, date="2021-04-01")


TOOL = {("tool", "1.1", "2.0", "build")}


@pytest.mark.parametrize(
    "recipe",
    [
        {"built_with": ["tool"]},
        {"built_with": ["tool"], "static": False},
        {"asks_for": ["tool"]},
        {"built_with": ["backing"]},
    ],
    ids=["declared", "built to resolve", "asked for by the backend", "pulled in"],
)
def test_the_build_requirement_that_broke_a_dependency(app, index, recipe, capsys):
    tool(index)
    index.add("backing", "1.0", requires=["tool"], date="2019-01-01")
    sdist(index, "dep", "2.0", **recipe)

    result = app.run("fresh", *QUICKLY)

    assert causes(result) == TOOL
    [cause] = result.report["causes"]
    assert (cause["breaks_build_of"], cause["still_in"]) == ("dep 2.0", "2.1")
    assert remedy(result) == {"build_constraints": ["tool<2.0"]}
    assert "tool 2.0 (2021-03-01) broke the build of dep 2.0; 1.1 is the last" in result.output
    assert "pip install --build-constraint" in result.output
    assert "the tool has changed" in reproduces(result, capsys)


def test_a_build_requirement_is_found_on_an_index_without_dates(app, index):
    tool(index)
    sdist(index, "dep", "2.0", built_with=["tool"])
    index.as_html = True

    assert causes(app.run("fresh", *QUICKLY)) == TOOL


@pytest.mark.parametrize("good", [(), ("--good", "2020-07-01")])
def test_a_published_subject_is_built_as_of_the_bad_date(app, index, good, capsys):
    tool(index)
    index.add("tool", "2.2", date="2021-05-01")
    sdist(index, "app", "1.0", built_with=["tool"])

    result = app.run("--subject", "app==1.0", *good, "--bad", "2021-04-02", *QUICKLY, verb="blame")

    assert causes(result) == TOOL
    assert result.report["causes"][0]["fixed_in"] == "2.2"
    assert remedy(result) == {"build_constraints": ["tool!=2.0,!=2.1"]}
    assert "the tool has changed" in reproduces(result, capsys)


def test_a_published_subject_that_does_not_build_today(app, index):
    tool(index)
    sdist(index, "app", "1.0", built_with=["tool"])

    result = app.run("fresh", "latest", "--subject", "app", *QUICKLY)

    assert causes(result) == TOOL
    [cause] = result.report["causes"]
    assert (cause["breaks_build_of"], cause["lanes"]) == ("app 1.0", ["fresh", "latest"])


def test_a_subject_that_is_tested_before_its_time_is_built_with_todays_requirements(app, index):
    index.add("tool", "1.0", date="2021-01-01")
    sdist(index, "app", "1.0", built_with=["tool"], date="2022-01-01")

    assert app.run("fresh", "--subject", "app==1.0", "--as-of", "2020-06-01", *QUICKLY).code == 0


def build_with(app, before):
    (app.folder / "pyproject.toml").unlink()
    app.declare(built_with=["tool"], before=before)


@pytest.mark.parametrize("is_committed", [False, True])
def test_the_build_requirement_that_broke_the_project(app, index, is_committed, capsys):
    tool(index)
    build_with(app, "import tool")
    if is_committed:
        app.commit("2021-06-01")
    before = app.contents()

    result = app.run("fresh", *QUICKLY)

    assert causes(result) == TOOL
    assert remedy(result) == {"build_requires": ["tool<2.0"]}
    assert "`requires` under [build-system]" in result.output
    assert app.contents() == before
    assert "the tool has changed" in reproduces(result, capsys)


def test_a_plan_carries_the_cause_of_a_failed_build_into_every_view(app, index, tmp_path):
    tool(index)
    build_with(app, "import tool")
    page, junit = tmp_path / "page.html", tmp_path / "junit.xml"

    assert causes(app.run("fresh", verb="plan")) == TOOL
    assert main(["report", str(app.report), "--html", str(page), "--junit", str(junit)]) == 1

    for view in (page.read_text(), junit.read_text()):
        assert "tool 2.0 (2021-03-01) broke the build of app 1.0" in view
        assert "1 test" not in view
    assert "[build-system]" in page.read_text()


def test_a_mistake_that_an_old_backend_overlooks_is_the_projects_own(app, index):
    tool(index)
    build_with(app, "")
    app.commit("2021-01-01")
    build_with(app, "import tool")

    assert "change of the project's own" in refusal(app.run("fresh", *QUICKLY))


@pytest.mark.parametrize("static", [True, False])
@pytest.mark.parametrize("is_locked", [True, False])
def test_the_release_that_has_no_wheel_and_does_not_build(app, index, static, is_locked, capsys):
    index.add("dep", "1.1", GOOD)
    for version in ("2.0", "2.1", "2.2"):
        sdist(index, "dep", version, NO_COMPILER, static=static)
    if is_locked:
        app.lock("dep==1.0")

    result = app.run("fresh", *QUICKLY)

    assert causes(result) == {("dep", "1.1", "2.0", "build")}
    assert remedy(result) == {"requirements": ["dep<2.0"]}
    assert "and 2.0 has none" in result.output
    assert "dep==2.0 does not build" in reproduces(result, capsys)


def test_a_release_that_came_out_broken_is_not_blamed_on_an_older_build_requirement(app, index):
    tool(index)
    sdist(index, "dep", "2.0", built_with=["tool"], date="2021-06-01")

    assert causes(app.run("fresh", *QUICKLY)) == {("dep", "1.0", "2.0", "build")}


@pytest.mark.parametrize(("builds", "culprit"), [("", "inner"), (BREAKS, "dep")])
def test_a_new_dependency_is_blamed_on_its_holder_only_if_it_never_built(
    app, index, builds, culprit
):
    sdist(index, "inner", "1.0", builds)
    sdist(index, "inner", "2.0", BREAKS)
    index.add("dep", "2.0", GOOD, requires=["inner"])
    app.lock("dep==1.0")

    assert causes(app.run("fresh", *QUICKLY)) == {(culprit, "1.0", "2.0", "build")}


def test_one_fault_behind_another(app, index):
    tool(index)
    sdist(index, "dep", "2.0", BREAKS)
    sdist(index, "other", "1.0", built_with=["tool"])
    app.declare("dep", "other")

    result = app.run("fresh", *QUICKLY)

    assert causes(result) == {("dep", "1.0", "2.0", "build"), *TOOL}
    assert remedy(result) == {"requirements": ["dep<2.0"], "build_constraints": ["tool<2.0"]}


@pytest.fixture
def clash(app, index):
    """From 2.0 on, dep needs an `other` that the project rules out."""
    index.add("other", "1.0")
    index.add("other", "2.0")
    index.add("dep", "1.1", GOOD)
    for version in ("2.0", "2.1"):
        index.add("dep", version, GOOD, requires=["other>=2"])
    app.declare("dep", "other<2")


def test_the_release_that_made_the_requirements_conflict(app, index, clash, capsys):
    index.add("dep", "2.2", GOOD)

    result = app.run("--good", "dep==1.0", "--bad", "dep==2.1", *QUICKLY, verb="blame")

    assert causes(result) == {("dep", "1.1", "2.0", "resolve")}
    assert result.report["causes"][0]["fixed_in"] == "2.2"
    assert remedy(result) == {"requirements": ["dep!=2.0,!=2.1"]}
    assert "other>=2" in reproduces(result, capsys)


def test_a_conflict_behind_a_raised_floor_says_so(app, clash):
    assert app.run("fresh", *QUICKLY).code == 0
    app.declare("dep>=2.1", "other<2")

    result = app.run("fresh", *QUICKLY)

    assert causes(result) == {("dep", "1.1", "2.0", "resolve")}
    assert "app 1.0 requires dep>=2.1, which rules out 1.1" in result.output


def test_a_release_that_drops_this_python_after_the_others_were_yanked(app, index):
    index.listings["dep"][0]["yanked"] = True
    index.add("dep", "2.0", GOOD, python=">=3.99")

    result = app.run("fresh", *QUICKLY)

    assert causes(result) == {("dep", "1.0", "2.0", "resolve")}
    assert remedy(result) == {"requirements": ["dep==1.0"]}
    assert "2.0 needs Python >=3.99" in result.output


def test_a_yank_is_not_blamed_on_a_release_that_was_never_allowed(app, index):
    index.add("inner", "1.0", yanked=True)
    index.add("inner", "2.0")
    index.add("holder", "1.0", requires=["inner<2"])
    app.declare("dep", "holder")
    app.lock("dep==1.0", "holder==1.0", "inner==1.0")

    assert "inner 1.0, which the index has yanked" in refusal(app.run("fresh", *QUICKLY))


def test_the_release_whose_wheel_cannot_be_installed(app, index):
    index.add("dep", "2.0", GOOD, files={"dep-2.0.data/nowhere/file": ""}, date="2021-01-01")

    assert causes(app.run("fresh", *QUICKLY)) == {("dep", "1.0", "2.0", "install")}


def test_no_bound_is_suggested_under_which_the_tests_fail(app, index):
    index.add("dep", "1.1", BROKEN)
    sdist(index, "dep", "2.0", BREAKS)
    app.lock("dep==1.0")

    result = app.run("fresh", *QUICKLY)

    assert (causes(result), result.report["remedies"]) == ({("dep", "1.1", "2.0", "build")}, [])
    assert "with dep<2.0 it installs, but then fails" in result.output


def test_a_requirement_that_nothing_meets_is_no_releases_fault(app):
    app.lock("dep==1.0")
    app.declare("dep>=9")

    assert "no single release" in refusal(app.run("fresh", *QUICKLY))


@pytest.mark.parametrize(
    ("first", "rest", "why"),
    [(BREAKS, BREAKS, "neither in an earlier release"), ("", NO_COMPILER, "lacks a compiler")],
)
def test_an_sdist_that_cannot_be_built_here_is_no_releases_fault(app, index, first, rest, why):
    tool(index)
    sdist(index, "other", "0.1", first, built_with=["tool"])
    sdist(index, "other", "1.0", rest, built_with=["tool"])
    app.declare("dep", "other")

    assert why in refusal(app.run("fresh", *QUICKLY))


def test_a_guess_blames_no_release_that_is_years_older_than_the_project(app, index):
    sdist(index, "dep", "2.0", BREAKS)
    app.commit("2026-01-01")

    assert "years older" in refusal(app.run("fresh", *QUICKLY))


def test_a_stored_wheel_does_not_make_a_changed_machine_look_like_a_release(app, index, tmp_path):
    (library := tmp_path / "library").touch()
    index.add("tool", "1.0", date="2019-01-01")
    sdist(index, "dep", "2.0", f"open({str(library)!r})", built_with=["tool"])
    assert app.run("fresh", *QUICKLY).code == 0
    library.unlink()
    index.add("tool", "2.0", date="2021-01-01")

    assert "this machine may have changed" in refusal(app.run("fresh", *QUICKLY))


@pytest.mark.parametrize("failures", [1, 3])
def test_a_build_that_fails_for_a_while_is_no_releases_fault(app, index, tmp_path, failures):
    tally = str(tmp_path / "tally")
    count = f"import os; f = os.open({tally!r}, os.O_CREAT | os.O_APPEND | os.O_WRONLY)"
    fail = f"{count}; os.write(f, b'x'); assert os.fstat(f).st_size > {failures}"
    sdist(index, "dep", "2.0", fail)

    assert "the same" in refusal(app.run("fresh", *QUICKLY))


def test_nothing_is_concluded_from_build_requirements_that_could_not_be_fetched(app, index):
    tool(index)
    sdist(index, "dep", "2.0", built_with=["tool"])
    index.faults["tool-1."] = 503

    assert "could not try everything" in refusal(app.run("fresh", *QUICKLY))
