# /// script
# requires-python = ">=3.11"
# dependencies = ["nox", "compat-canary @ file:."]
# ///
"""This project's checks, and the canary for pixelagent."""

import nox

from canary.sessions import add_sessions

add_sessions(project="tests/pixelagent", release=".")

PYPROJECT = nox.project.load_toml("pyproject.toml")


def install(session: nox.Session, group: str) -> None:
    session.install("--editable", ".", *nox.project.dependency_groups(PYPROJECT, group))


@nox.session(venv_backend="uv")
def tests(session: nox.Session) -> None:
    """Run the tool's own tests."""
    install(session, "test")
    session.run("pytest", "--numprocesses=auto", *session.posargs)


@nox.session(venv_backend="uv", default=False)
def real(session: nox.Session) -> None:
    """Run the tests that install real packages from the index."""
    install(session, "test")
    session.run("pytest", "-m", "real_index", *session.posargs)


@nox.session(venv_backend="uv")
def lint(session: nox.Session) -> None:
    """Run ruff on all code, and mypy on the source."""
    install(session, "lint")
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    session.run("mypy")


@nox.session(venv_backend="uv", default=False)
def pins(session: nox.Session) -> None:
    """Pin by hash what the release workflow's publish job installs."""
    session.run(
        *("uv", "pip", "compile", "pyproject.toml", "--group", "sign", "--upgrade", "--quiet"),
        *("--python-version", "3.12", "--python-platform", "x86_64-manylinux_2_39"),
        *("--only-binary", ":all:", "--generate-hashes", "--no-annotate"),
        *("--custom-compile-command", "nox -s pins"),
        *("--output-file", ".github/publish-requirements.txt"),
        external=True,
    )
