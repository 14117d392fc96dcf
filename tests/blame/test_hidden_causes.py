"""Causes that something else hides: old test tools, or another break."""

from support.library import BROKEN, GOOD

from blame.test_blame import causes


def test_the_tools_of_the_tests_stay_new_where_the_old_ones_cannot_run(app, index):
    index.add("dep", "2.0", BROKEN, date="2021-01-01")
    index.add("helper", "1.0", "import gone")
    index.add("helper", "2.0", date="2021-01-01")
    app.write({"tests/conftest.py": "import helper"})
    app.blames = True

    assert causes(app.run("fresh", "--with", "helper")) == {("dep", "1.0", "2.0")}


def test_a_break_that_hides_behind_an_earlier_one_is_found_too(app, index):
    index.add("dep", "2.0", "")
    index.add("other", "1.0", GOOD)
    index.add("other", "2.0", BROKEN)
    app.declare("dep", "other")
    app.lock("dep==1.0", "other==1.0")
    app.tests("""
        import app, other
        def test_short(): app.answer()
        def test_long():
            app.answer()
            other.answer()
    """)
    app.blames = True

    assert causes(app.run("fresh")) == {("dep", "1.0", "2.0"), ("other", "1.0", "2.0")}
