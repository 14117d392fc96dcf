"""Nox sessions for any project's noxfile."""

import contextlib
import logging
import sys
from collections.abc import Iterator
from pathlib import Path

import nox

from canary import cli
from canary.cli.parser import parse

_SESSIONS = {
    "canary": ((), "Test against the lock and the newest upstreams, and check the examples."),
    "pinned": (("pinned",), "Test against the lock."),
    "matrix": (("matrix",), "Test against a spread of each upstream's releases."),
    "live": (("live",), "Run the live tests, with the network and their secrets."),
}
_ENDINGS = {1: "red", 2: "wrong call or configuration", 3: "inconclusive"}
_SEVERITY = (0, 3, 1, 2, cli.INTERRUPTED)


def add_sessions(project: str | Path = ".", *, release: str | Path | None = None) -> None:
    """Register `canary`, `pinned`, `matrix`, `live` and `release`.

    `project` starts at the noxfile's folder, as does `release`, the folder to release if that is
    another. Arguments after nox's `--` go to `canary run`, or to `canary-release check`. A bare
    `nox` runs `canary` and none of the rest.
    """
    for name, (lanes, description) in _SESSIONS.items():
        _add(name, description, ["run", *lanes, "--project", str(project)])
    _add_release(project if release is None else release)


def _add_release(project: str | Path) -> None:
    @nox.session(venv_backend="none", default=False)
    def release(session: nox.Session) -> None:
        """Build the release and run its gates. Nothing is uploaded."""
        # A process, because canary never imports release. -P keeps a project's release.py out.
        command = (sys.executable, "-P", "-m", "release", "check", "--project", str(project))
        session.run(*command, *session.posargs)


@contextlib.contextmanager
def _without_debugging() -> Iterator[None]:
    """nox prints every library's debug messages, which would include the index's addresses."""
    logging.disable(logging.INFO)
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)


def _check_examples(run: list[str]) -> int:
    """For the subject, the upstreams and the date that the tests ran with."""
    flags = parse(run)[1]
    options = [f"--{key}={flags[key]}" for key in ("project", "subject", "as-of") if key in flags]
    options += [
        f"--{key}={value}" for key in ("upstream", "python") for value in flags.get(key, ())
    ]
    print("\nExamples:")
    return cli.main(["api", "check", "--examples", "--allow-empty", *options])


def _add(name: str, description: str, arguments: list[str]) -> None:
    def run(session: nox.Session) -> None:
        command = [*arguments, *session.posargs]
        with _without_debugging():
            status = cli.main(command)
            if name == "canary" and status not in (2, cli.INTERRUPTED):
                status = max(status, _check_examples(command), key=_SEVERITY.index)
        if status == cli.INTERRUPTED:
            raise KeyboardInterrupt
        # Never a skip, which nox counts as success.
        if status:
            session.error(_ENDINGS[status])

    run.__doc__ = description
    nox.session(name=name, venv_backend="none", default=name == "canary")(run)
