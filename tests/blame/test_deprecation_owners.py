"""A deprecation that a dependency runs into is shown as that package's doing."""

import pytest
from support.library import GOOD, QUICKLY

WARNS = "import warnings\ndef old(): warnings.warn('going', DeprecationWarning, stacklevel={})\n"
WRAPS = "def wrapped(function): return lambda: function()"


@pytest.fixture
def app(app):
    app.lock("dep==1.0")
    return app


@pytest.mark.parametrize(("stacklevel", "command"), [(1, QUICKLY), (2, QUICKLY), (2, ())])
def test_a_dependency_that_uses_what_its_own_has_deprecated(app, index, stacklevel, command):
    index.add("inner", "1.0", WARNS.format(stacklevel))
    index.add("dep", "2.0", f"import inner\ninner.old()\n{GOOD}", requires=["Inner>=1"])

    result = app.run("fresh", *command)

    assert [found["caused_by"] for found in result.cell["deprecations"]] == ["dep"]
    assert "caused by dep 2.0, which app/__init__.py:1 leads to: Deprec" in result.output


def test_a_dependency_that_uses_what_python_has_deprecated(app, index):
    index.add("dep", "2.0", f"import threading\nthreading.currentThread()\n{GOOD}")

    [found] = app.run("fresh", *QUICKLY).cell["deprecations"]

    assert found["caused_by"] == "dep"


@pytest.mark.parametrize("stacklevel", [1, 2, 3])
def test_what_the_subject_calls_is_its_own_even_through_a_decorator(app, index, stacklevel):
    index.add("inner", "1.0", WRAPS)
    code = WARNS.format(stacklevel) + "import inner\nanswer = inner.wrapped(old)"
    index.add("dep", "2.0", code, requires=["inner"])

    result = app.run("fresh", "--", "python", "-c", "import app; app.answer()")

    assert [found["caused_by"] for found in result.cell["deprecations"]] == [None]
    assert "app/__init__.py:4: DeprecationWarning: going" in result.output
