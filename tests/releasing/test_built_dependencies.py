from support import packages
from support.library import GOOD


def test_a_dependency_that_built_yesterday_and_does_not_today_is_refused(app, index):
    index.headers["Cache-Control"] = "max-age=600"
    index.add("tool", "1.0")
    tree = packages.source_tree("dep", "2.0", built_with=["tool"], before="import tool")
    index.add_file("dep", *packages.sdist("dep", "2.0", {**tree, "dep/__init__.py": GOOD}))
    app.write({"smoke.py": "import app\nassert app.answer() == 42"})
    app.configure('smoke = "smoke.py"')
    app.release()

    before = app.check()
    index.add("tool", "2.0", "raise SystemExit('the tool has changed')")
    after = app.check()

    assert (before.code, after.code) == (0, 1)
    assert "the tool has changed" in after.problems("install")
