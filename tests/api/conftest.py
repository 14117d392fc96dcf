import pytest


@pytest.fixture
def api(app):
    """Runs `canary api` in `app`."""
    app.declare()
    app.write(
        {"pyproject.toml": '[project]\nname = "app"\nversion = "1.0"\ndependencies = ["dep"]\n'}
    )

    return lambda verb, *arguments: app.run(*arguments, verb=f"api {verb}")
