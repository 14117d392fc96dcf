import contextlib
import io
import json

import pytest
from support.library import Result

from canary.cli import main


@pytest.fixture
def api(app):
    """Runs `canary api` in `app`."""
    app.declare()
    app.write(
        {"pyproject.toml": '[project]\nname = "app"\nversion = "1.0"\ndependencies = ["dep"]\n'}
    )

    def run(verb, *arguments):
        output = io.StringIO()
        with contextlib.redirect_stdout(output), contextlib.redirect_stderr(output):
            code = main(["api", *app.arguments(*arguments, verb=verb)])
        print(output.getvalue())
        report = json.loads(app.report.read_text()) if app.report.exists() else None
        return Result(code, output.getvalue(), report)

    return run
