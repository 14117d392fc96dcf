"""The gates that only report, until a project turns them on."""

import pytest
from support.library import USES_DEP


@pytest.mark.parametrize(
    ("earlier", "version", "settings", "failed"),
    [
        ("1.0", "1.1", "", set()),
        ("0.1", "0.1.1", "strict-api = true", {"api"}),
        ("0.1", "0.2", "strict-api = true", set()),
    ],
)
def test_a_break_needs_a_number_that_allows_it(app, index, earlier, version, settings, failed):
    index.add("app", earlier, USES_DEP + "def gone(): ...")
    index.add("app", "3.0", "def of_a_later_line(): ...")
    app.declare(version=version)
    app.configure(settings)
    app.release(f"v{version}")

    result = app.check()

    assert (result.failed, result.code) == (failed, len(failed))
    assert ("app.gone was removed" in result.output) == (version != "0.2")
    if not failed:
        guide = (app.dist / "migration-guide.md").read_text()
        assert f"from app {earlier} to {version}" in guide
        assert "`app.gone`" in guide


@pytest.mark.parametrize(
    ("settings", "failed"), [("", set()), ("strict-readme = true", {"readme"})]
)
def test_a_readme_block_that_does_not_work_is_reported(app, settings, failed):
    app.write({"README.md": "# app\n```python\nimport app, dep\napp.answer(1)\ndep.gone\n```"})
    app.configure(settings)
    app.release()

    result = app.check()

    assert (result.failed, result.code) == (failed, len(failed))
    assert "README.md:4: app.answer() takes 0" in result.output
    assert "README.md:5: dep 1.0 has no dep.gone" in result.output
