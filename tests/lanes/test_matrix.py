import sys

from hypothesis import given
from hypothesis import strategies as st
from support.library import BROKEN, GOOD, QUICKLY

from canary.search.bisection import spread

THIS_PYTHON = "{}.{}".format(*sys.version_info)
NEEDS_OLD_INNER = "from inner import old_name\n" + GOOD


def test_default_is_the_floor_the_newest_and_a_spread(app, index):
    for minor in range(1, 9):
        index.add("dep", f"1.{minor}", GOOD)
    index.add("dep", "2.0", BROKEN)
    app.declare("dep>=1,<2")

    result = app.run("matrix", *QUICKLY)

    assert (result.code, result.versions()) == (0, ["1.0", "1.2", "1.4", "1.6", "1.8"])


@given(st.integers(0, 300), st.integers(0, 12))
def test_a_spread_is_distinct_ordered_and_even(size, count):
    picked = spread(range(size), count)

    assert len(picked) == min(size, count)
    steps = [after - before for before, after in zip([-1, *picked], [*picked, size], strict=True)]
    assert 1 <= min(steps) >= max(steps) - 1


def test_versions_takes_all_that_match_and_says_what_it_leaves_out(app, index):
    index.add("dep", "1.1", BROKEN, yanked=True)
    index.add("dep", "1.2", BROKEN, python=">=3.99")
    index.add("dep", "1.3", BROKEN, tag="cp27-cp27m-win32")
    index.add("dep", "1.4", GOOD)
    index.add("dep", "2.0", BROKEN)
    index.add("dep", "3.0", GOOD)
    app.declare("dep>=1,<2")

    result = app.run("matrix", "--versions", "<3", *QUICKLY)

    assert result.versions() == ["1.0", "1.4", "2.0"]
    assert result.verdicts == ["passed", "passed", "failed"]
    assert "left out dep 1.1: yanked" in result.output
    assert f"left out dep 1.2 on Python {THIS_PYTHON}: needs Python >=3.99" in result.output
    assert f"left out dep 1.3 on Python {THIS_PYTHON}: has no file" in result.output


def test_a_matrix_with_nothing_left_is_inconclusive(app, index):
    index.add("dep", "1.1", GOOD, yanked=True)

    assert app.run("matrix", "--versions", "1.1", *QUICKLY).code == 3


def test_a_release_that_cannot_be_installed_is_neither_red_nor_green(app, index):
    index.add("dep", "2.0", GOOD, requires=["absent"])

    result = app.run("matrix", "--versions", ">=1", *QUICKLY)

    assert (result.code, result.verdicts) == (3, ["passed", "uninstallable"])


def test_a_floor_that_does_not_build_gives_way_to_a_release_with_a_wheel(app, index):
    index.add("dep", "0.5", GOOD, build="raise SystemExit('no compiler')")
    app.declare("dep>=0.5")

    result = app.run("matrix", *QUICKLY)

    assert (result.code, result.versions()) == (0, ["1.0"])
    assert "dep==0.5 does not build" in result.output


def test_a_crash_on_one_python_shows_on_that_python(app, index, other_python):
    crash = f"""
        import os, signal, sys
        if sys.version.startswith("{other_python}."):
            os.kill(os.getpid(), signal.SIGSEGV)
        def answer(): return 42
    """
    index.add("dep", "2.0", crash)
    pythons = ("--python", sys.executable, "--python", other_python)

    result = app.run("matrix", *pythons, *QUICKLY)

    assert result.verdicts == ["passed", "passed", "passed", "crashed"]
    assert result.cells[3]["python"].startswith(other_python)


def test_a_python_that_the_subject_refuses_is_left_out(app, other_python):
    app.declare(python=f"!={other_python}.*")

    both = app.run("matrix", "--python", sys.executable, "--python", other_python, *QUICKLY)
    only = app.run("fresh", "--python", other_python, *QUICKLY)

    assert (both.code, len(both.cells), only.code) == (0, 1, 3)
    assert f"left out Python {other_python}: the subject needs Python" in both.output


def test_without_a_request_the_python_is_one_that_the_subject_supports(app, other_python):
    app.declare(python=f"=={other_python}.*")

    assert app.run("fresh", *QUICKLY).cell["python"].startswith(f"{other_python}.")


def test_an_old_upstream_gets_dependencies_of_its_time_only_where_todays_fail(app, index):
    index.add("inner", "1.0", "old_name = 1", date="2020-01-01")
    index.add("inner", "2.0", date="2022-01-01")
    index.add("dep", "1.1", NEEDS_OLD_INNER, requires=["inner"], date="2020-06-01")
    index.add("dep", "1.2", BROKEN, requires=["inner"], date="2020-07-01")
    index.add("dep", "1.3", GOOD, requires=["inner"], date="2020-08-01")
    index.add("dep", "2.0", GOOD, requires=["inner"], date="2022-06-01")
    app.declare("dep>=1.1")

    result = app.run("lowest", "matrix", *QUICKLY)

    assert result.versions() == ["1.1", "1.1", "1.2", "1.3", "2.0"]
    assert result.versions("inner") == ["1.0", "1.0", "2.0", "2.0", "2.0"]
    assert result.verdicts == ["passed", "passed", "failed", "passed", "passed"]
    assert "dep 1.1: ran with dependencies of its own time (inner 1.0 for 2.0)" in result.output
    assert "dep 1.2: fails with dependencies of its own time too" in result.output


def test_the_newest_upstream_is_never_rescued_by_old_dependencies(app, index):
    index.add("inner", "1.0", "old_name = 1", date="2020-01-01")
    index.add("inner", "2.0", date="2022-01-01")
    index.add("dep", "1.1", NEEDS_OLD_INNER, requires=["inner"], date="2020-06-01")

    assert app.run("matrix", "--versions", "1.1", *QUICKLY).verdicts == ["failed"]
