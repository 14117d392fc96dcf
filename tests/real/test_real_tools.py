"""Projects that the real Poetry, PDM and setuptools lock and build."""

import subprocess

import pytest
import uv
from support.library import Library

pytestmark = pytest.mark.real_index

# Poetry itself needs no [build-system].
POETRY = """
    [tool.poetry]
    name = "app"
    version = "1.0"
    [tool.poetry.dependencies]
    python = "^3.10"
    six = "SIX"
    [tool.poetry.group.test.dependencies]
    idna = [{ version = "3.6", python = "<3.11" }, { version = "3.7", python = ">=3.11" }]
"""
PDM = """
    [build-system]
    requires = ["pdm-backend"]
    build-backend = "pdm.backend"
    [project]
    name = "app"
    version = "1.0"
    requires-python = ">=3.10"
    dependencies = ["sixSIX"]
    [tool.pdm.dev-dependencies]
    test = ["idna==3.7"]
"""
SETUP_CFG = """
    [metadata]
    name = app
    version = 1.0
    [options]
    packages = app
    install_requires = six
    [options.extras_require]
    testing = idna
"""
SETUP_PY = """
    from setuptools import setup
    setup(name="app", version="1", packages=["app"], install_requires="six", tests_require=["idna"])
"""


@pytest.fixture
def app(tmp_path, cache, monkeypatch):
    monkeypatch.setenv("CANARY_CACHE_DIR", str(cache))
    app = Library(tmp_path / "app")
    (app.folder / "pyproject.toml").unlink()
    app.write({"app/__init__.py": "import six"})
    app.tests("def test_it(): import app, idna")
    return app


@pytest.mark.parametrize(
    ("tool", "project", "options"),
    [("poetry", POETRY, []), ("pdm", PDM, ["--group=:all"])],
    ids=["poetry", "pdm"],
)
def test_pinned_follows_a_lock_that_the_tool_wrote(app, monkeypatch, tool, project, options):
    monkeypatch.setenv("POETRY_VIRTUALENVS_CREATE", "false")
    monkeypatch.setenv("POETRY_KEYRING_ENABLED", "false")
    monkeypatch.setenv("PDM_USE_VENV", "false")
    monkeypatch.setenv("XDG_STATE_HOME", str(app.folder.with_name("state")))
    monkeypatch.setenv("PDM_CHECK_UPDATE", "false")
    app.write({"pyproject.toml": project.replace("SIX", "==1.15.0")})
    # As of a date, so that a release which breaks the tool itself breaks no test here.
    command = [
        uv.find_uv_bin(),
        "tool",
        "run",
        "--exclude-newer=2026-08-01",
        tool,
        "lock",
        *options,
    ]
    subprocess.run(command, cwd=app.folder, check=True)
    app.write({"pyproject.toml": project.replace("SIX", ">=1.15")})

    result = app.run("pinned")

    assert (result.code, result.versions("six"), result.versions("idna")) == (
        0,
        ["1.15.0"],
        ["3.7"],
    )
    assert f"lock: {tool}.lock" in result.output


@pytest.mark.parametrize("files", [{"setup.cfg": SETUP_CFG}, {"setup.py": SETUP_PY}], ids=min)
def test_a_setuptools_project_needs_no_pyproject(app, files):
    app.write(files)

    result = app.run("fresh")

    assert (result.code, result.cell["counts"]) == (0, {"passed": 1})
