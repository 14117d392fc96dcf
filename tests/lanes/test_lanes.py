"""fresh, latest and lowest choose the versions that they stand for, or say why not."""

import sys
from pathlib import Path

from support import packages
from support.library import BROKEN, GOOD, QUICKLY, Library

THIS_PYTHON = "{}.{}".format(*sys.version_info)


def test_default_lanes_test_the_lock_the_bound_and_the_newest(app, index):
    index.add("dep", "1.5", GOOD)
    index.add("dep", "2.0", BROKEN)
    app.declare("dep>=1,<2")
    app.lock("dep==1.0")
    before = app.contents()

    result = app.run()

    assert (result.code, result.report["status"], result.report["format"]) == (1, "red", 1)
    assert [cell["lane"] for cell in result.cells] == ["pinned", "fresh", "latest"]
    assert result.versions() == ["1.0", "1.5", "2.0"]
    assert result.verdicts == ["passed", "passed", "failed"]
    latest = result.cells[2]
    assert latest["failures"][0]["where"] == "app/__init__.py:4"
    assert "dep==2.0\n" in Path(latest["pins"]).read_text()
    assert "the answer has moved" in Path(latest["log"]).read_text()
    assert "TypeError: the answer has moved" in result.output
    assert "new since the control (fresh)" in result.output
    assert app.contents() == before


def test_identical_cells_run_once(app, tmp_path):
    runs = tmp_path / "runs"

    result = app.run("fresh", "latest", "lowest", "--", "sh", "-c", f"echo >> {runs}")

    assert result.verdicts == ["passed"] * 3
    assert runs.read_text() == "\n"


def test_latest_keeps_extras_and_markers(app, index):
    index.add("dep", "2.0", GOOD, extras={"fast": ["speedup"]})
    index.add("speedup", "1.0")
    index.add("elsewhere", "2.0")
    app.declare("dep[fast]<2", 'elsewhere<2; sys_platform == "nowhere"')

    result = app.run("latest", *QUICKLY)

    assert result.cell["packages"] == {"app": "1.0", "dep": "2.0", "speedup": "1.0"}


def test_latest_names_the_package_that_holds_an_upstream_back(app, index):
    index.add("dep", "2.0", BROKEN)
    index.add("plugin", "1.0", requires=["dep<2"])
    app.declare("dep<2", "plugin")

    by_default = app.run("latest", *QUICKLY)
    named = app.run("latest", "--upstream", "Dep", *QUICKLY)

    assert (by_default.code, named.code) == (0, 3)
    for result in (by_default, named):
        assert (
            "dep 2.0 was not tested; it is held back at 1.0: plugin 1.0 requires dep<2"
            in result.output
        )


def test_latest_says_when_python_holds_an_upstream_back(app, index):
    index.add("dep", "2.0", BROKEN, python=">=3.99")

    result = app.run("latest", "--upstream", "dep", *QUICKLY)

    assert result.code == 3
    assert f"Python {THIS_PYTHON} holds dep back at 1.0: 2.0 needs Python >=3.99" in result.output


def test_latest_takes_pre_releases_only_on_request(app, index):
    index.add("dep", "2.0rc1", GOOD)
    index.add("dep", "1.1", BROKEN, yanked="withdrawn")

    assert app.run("latest", *QUICKLY).versions() == ["1.0"]
    assert app.run("latest", "--pre", *QUICKLY).versions() == ["2.0rc1"]


def test_an_upstream_may_be_a_git_url(app, tmp_path):
    repository = Library(tmp_path / "upstream")
    repository.write({**packages.source_tree("dep", "3.0.dev0"), "dep/__init__.py": BROKEN})
    repository.commit()
    app.declare("dep<2")

    result = app.run("latest", "--upstream", f"dep @ git+{repository.folder.as_uri()}", *QUICKLY)

    assert (result.code, result.versions()) == (1, ["3.0.dev0"])
    assert "dep @ git+file://" in Path(result.cell["pins"]).read_text()


def test_an_indirect_dependency_can_be_an_upstream(app, index):
    index.add("dep", "1.1", f"import inner\n{GOOD}", requires=["inner"])
    index.add("inner", "1.0")
    index.add("inner", "2.0")

    result = app.run("matrix", "--upstream", "inner", *QUICKLY)

    assert (result.code, result.versions("inner")) == (0, ["1.0", "2.0"])


def test_test_requirements_give_way_to_the_subjects_pins(app, index):
    index.add("dep", "2.0", GOOD)
    index.add("helper", "1.0")
    index.add("helper", "2.0", requires=["dep<2"])

    result = app.run("fresh", "--with", "helper", *QUICKLY)

    assert result.cell["packages"] == {"app": "1.0", "dep": "2.0", "helper": "1.0"}


def test_uvs_cooldowns_overrides_and_constraints_do_not_hide_what_users_get(
    app, index, monkeypatch
):
    index.add("dep", "2.0", BROKEN, date="2022-01-01")
    app.configure(
        more='[tool.uv]\nexclude-newer = "2021-01-01"\n'
        'constraint-dependencies = ["dep<2"]\noverride-dependencies = ["dep==1.0"]'
    )
    monkeypatch.setenv("UV_EXCLUDE_NEWER", "2021-01-01")
    monkeypatch.setenv("UV_RESOLUTION", "lowest")

    assert app.run("fresh", *QUICKLY).versions() == ["2.0"]


def test_as_of_includes_its_whole_day_and_nothing_later(app, index):
    index.add("dep", "2.0", GOOD, date="2022-03-04")
    index.add("dep", "3.0", BROKEN, date="2022-03-05")

    result = app.run("fresh", "latest", "--as-of", "2022-03-04", *QUICKLY)

    assert (result.code, result.versions()) == (0, ["2.0", "2.0"])


def test_lowest_takes_the_declared_floors_and_not_the_newest(app, index):
    index.add("dep", "0.9", BROKEN)
    index.add("dep", "2.0", GOOD)
    index.add("loose", "0.1")
    index.add("loose", "5.0")
    app.declare("dep>=1", "loose")

    result = app.run("lowest", *QUICKLY)

    assert result.cell["packages"] == {"app": "1.0", "dep": "1.0", "loose": "5.0"}
    assert "no floor is declared for loose" in result.output


def test_lowest_names_what_holds_a_floor_up(app, index):
    index.add("dep", "2.0", GOOD)
    index.add("plugin", "1.0", requires=["dep>=2"])
    app.declare("dep>=1", "plugin")

    result = app.run("lowest", "--upstream", "dep", *QUICKLY)

    assert result.code == 3
    assert (
        "dep 1.0 was not tested; it is held up at 2.0: plugin 1.0 requires dep>=2" in result.output
    )


def test_a_build_that_fails_for_users_is_red_and_for_a_past_date_gives_way(app, index):
    index.add("dep", "1.1", GOOD, requires=["native"])
    index.add("native", "1.0")
    index.add("native", "2.0", build="raise SystemExit('no compiler')")

    today = app.run("fresh", *QUICKLY)
    past = app.run("fresh", "--as-of", "2021-01-01", *QUICKLY)

    assert (today.code, today.verdicts) == (1, ["uninstallable"])
    assert (past.code, past.versions("native")) == (0, ["1.0"])
    assert "native 1.0 was used, as native==2.0 does not build: no compiler" in past.output


def test_a_published_subject_needs_no_pyproject(app, index):
    index.add("app", "0.9", "def answer(): return 42", requires=["dep"], date="2022-01-01")
    index.add("app", "1.0", "def answer(): return 0", requires=["dep"], date="2022-01-01")
    (app.folder / "pyproject.toml").unlink()

    result = app.run("fresh", "--subject", "app==0.9", "--as-of", "2021-01-01")

    assert (result.code, result.versions("app")) == (0, ["0.9"])


def test_published_runs_the_release_with_the_tests_at_its_tag(app, index):
    index.add("app", "1.0", "def answer(): return 42", requires=["dep"])
    app.commit()
    app.git("tag", "v1.0.0")
    app.declare(version="2.0")
    app.tests("from app import not_yet_published")

    result = app.run("published")

    assert (result.code, result.versions("app")) == (0, ["1.0"])


def test_published_finds_its_tag_by_the_tag_prefix(app, index):
    index.add("app", "1.0", "def answer(): return 42", requires=["dep"])
    app.configure(more='[tool.canary.release]\ntag-prefix = "core/"')
    app.commit()
    app.git("tag", "core/1.0")
    app.tests("import another_package_of_the_repository")
    app.commit()
    app.git("tag", "v1.0")

    result = app.run("published")

    assert (result.code, result.versions("app")) == (0, ["1.0"])
    assert "the tests at core/1.0" in result.output


def test_published_without_a_tag_takes_the_smoke_script_or_cannot_tell(app, index):
    never_published = app.run("published")
    index.add("app", "0.9", BROKEN)
    no_tests = app.run("published")
    app.write({"smoke.py": "import app; app.answer()"})
    app.configure(more='[tool.canary.release]\nsmoke = "smoke.py"')
    smoked = app.run("published")

    assert [never_published.code, no_tests.code, smoked.code] == [3, 3, 1]
    assert smoked.errors == {"(command)": "TypeError: the answer has moved"}


def test_fresh_obeys_an_upper_bound_on_python_as_pip_does(app, index):
    index.add("dep", "1.5", BROKEN)
    index.add("dep", "2.0", GOOD, python=f">=3.8,<{THIS_PYTHON}")

    result = app.run("fresh", *QUICKLY)

    assert (result.code, result.versions()) == (1, ["1.5"])


def test_a_compiled_list_of_test_requirements_does_not_pin_the_upstreams(app, index):
    index.add("dep", "2.0", GOOD)
    app.write({"requirements-test.txt": "dep==1.0"})

    assert app.run("fresh").versions() == ["2.0"]
