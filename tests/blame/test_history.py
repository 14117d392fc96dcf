"""Going back in time to where the tests' own tools no longer work."""

from support.library import BROKEN

from blame.test_blame import causes


def test_the_tools_of_the_tests_stay_new_where_the_old_ones_cannot_run(app, index):
    index.add("dep", "2.0", BROKEN, date="2021-01-01")
    index.add("helper", "1.0", "import gone")
    index.add("helper", "2.0", date="2021-01-01")
    app.write({"tests/conftest.py": "import helper"})
    app.blames = True

    assert causes(app.run("fresh", "--with", "helper")) == {("dep", "1.0", "2.0")}
