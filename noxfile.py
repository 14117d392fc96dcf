# /// script
# requires-python = ">=3.11"
# dependencies = ["nox", "compat-canary @ file:."]
# ///
"""This project's checks, and the canary for pixelagent."""

import os
from pathlib import Path

import nox

from canary._util.files import deliver
from canary.project.project import load
from canary.scaffold import workflows
from canary.sessions import add_sessions

add_sessions(project="tests/pixelagent", release=".")

PYPROJECT = nox.project.load_toml("pyproject.toml")
# One more than the cores, as a test often waits for a process.
PYTEST = ("pytest", f"--numprocesses={(os.cpu_count() or 1) + 1}", "--dist=worksteal")
# Many tests start the tool, which would otherwise be compiled each time.
WITH_BYTECODE = {"PYTHONDONTWRITEBYTECODE": ""}


def install(session: nox.Session, *groups: str) -> None:
    session.install("--editable", ".", *nox.project.dependency_groups(PYPROJECT, *groups))


@nox.session(venv_backend="uv")
def tests(session: nox.Session) -> None:
    """Run the tool's own tests."""
    install(session, "test")
    session.run(*PYTEST, *session.posargs, env=WITH_BYTECODE)


@nox.session(venv_backend="uv", default=False)
def pure(session: nox.Session) -> None:
    """Run the tests that start no process and no server, in seconds."""
    install(session, "test")
    session.run("pytest", "-m", "pure", *session.posargs, env=WITH_BYTECODE)


@nox.session(venv_backend="uv", default=False)
def floors(session: nox.Session) -> None:
    """Test the tool at its own declared floors. `-- bounds` charts each range instead."""
    session.install(".")
    session.run("canary", *(session.posargs or ("run", "lowest")))


@nox.session(venv_backend="uv", default=False)
def real(session: nox.Session) -> None:
    """Run the tests that need the index, Python 3.8, Chromium or actionlint."""
    install(session, "test", "browser")
    session.run(*PYTEST, "-m", "real_index or browser", *session.posargs, env=WITH_BYTECODE)


@nox.session(venv_backend="uv", default=False)
def incidents(session: nox.Session) -> None:
    """Replay real breakages from the index, and compare the blame with the known answers."""
    install(session, "test")
    session.run("pytest", "-m", "incident", "--verbose", *session.posargs)


@nox.session(venv_backend="uv")
def lint(session: nox.Session) -> None:
    """Run ruff on all code, and check the source's types and import directions."""
    install(session, "lint", "bench")
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    session.run("mypy")
    session.run("lint-imports", "--no-cache")


@nox.session(venv_backend="uv", default=False)
def bench(session: nox.Session) -> None:
    """Time the tool against hand-written set-ups. Arguments name the scenarios to run."""
    session.install(".", *nox.project.dependency_groups(PYPROJECT, "bench"))
    session.run("python", "benchmarks/against_peers.py", *session.posargs)


@nox.session(venv_backend="uv", default=False)
def scale(session: nox.Session) -> None:
    """Measure time and memory on inputs of ten times the usual size."""
    install(session, "test", "bench")
    session.run("python", "benchmarks/scale.py", *session.posargs)


@nox.session(name="workflows", venv_backend="none", default=False)
def write_workflows(session: nox.Session) -> None:
    """Write this repository's workflows from the templates, here or below the folder given."""
    facts = workflows.Facts(
        source=".",
        project="tests/pixelagent",
        package=".",
        python="3.11",
        release_pythons=("3.11", "3.15"),
        pull_request_lane="pinned",
        # `published` needs the tests at a tag, and this subject is a published release anyway.
        nightly_lanes=("pinned", "fresh", "latest", "matrix"),
        secrets=load(Path("tests/pixelagent"), {}).configuration.settings("live").secrets,
        tags=("v[0-9]*",),
    )
    paths = [workflows.ACTION, *(f".github/workflows/{kind}.yml" for kind in workflows.KINDS)]
    for path in (Path(*session.posargs, path) for path in paths):
        deliver(path, workflows.render(path.name, facts).encode())


@nox.session(venv_backend="uv", default=False)
def pins(session: nox.Session) -> None:
    """Pin by hash what the workflows install: the tool's dependencies, and a token job's."""
    locks = {"requirements": "pyproject.toml", "publish-requirements": "--group=token-jobs"}
    for name, wanted in locks.items():
        session.run(
            *("uv", "pip", "compile", wanted, "--upgrade", "--quiet"),
            *("--python-version", "3.11", "--python-platform", "x86_64-manylinux_2_39"),
            *("--only-binary", ":all:", "--generate-hashes", "--no-annotate"),
            *("--custom-compile-command", "nox -s pins"),
            *("--output-file", f".github/{name}.txt"),
            external=True,
        )
