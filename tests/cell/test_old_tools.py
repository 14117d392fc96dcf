"""What runs inside a cell works on the oldest Python and on old pytest, under -W error."""

import pytest
from support.library import Library

pytestmark = pytest.mark.real_index


@pytest.mark.parametrize("version", ["4.6.11", "5.4.3", "6.2.5", "7.0.1", "7.4.4", "8.3.5"])
def test_old_pytest_on_python_3_8(tmp_path, cache, monkeypatch, version):
    monkeypatch.setenv("CANARY_CACHE_DIR", str(cache))
    app = Library(tmp_path / "app")
    app.declare("six")
    # pytest 4 itself imports imp.
    app.configure('pytest-args = "-W error"\nenv = { PYTHONWARNINGS = "error,ignore:the imp" }')
    app.write({"app/__init__.py": "import six\ndef fail(): raise KeyError(six.PY3)"})
    app.write({"tests/test_broken.py": "import absent"})
    app.tests("""
        import app, pytest
        def test_passes(): pass
        def test_fails(): app.fail()
        def test_asserts(): assert len("a") == 2
        def test_skips(): pytest.skip("no")
        @pytest.mark.xfail(strict=True)
        def test_xfails(): app.fail()
    """)

    result = app.run("fresh", "--python", "3.8", "--with", f"pytest=={version}")

    assert result.cell["counts"] == {"passed": 1, "failed": 2, "skipped": 1, "xfailed": 1}
    assert result.errors == {
        "tests/test_broken.py": "ModuleNotFoundError: No module named 'absent'",
        "tests/test_app.py::test_fails": "KeyError: True",
        "tests/test_app.py::test_asserts": "AssertionError: assert 1 == 2",
    }
    assert {entry["package"] for entry in result.cell["imported"]} == {"app", "six"}
