"""Nox sessions for any project's noxfile."""

from pathlib import Path

import nox

from canary import cli

_SESSIONS = {
    "canary": ((), "Test against the lock, today's dependencies and the newest upstreams."),
    "pinned": (("pinned",), "Test against the lock."),
    "matrix": (("matrix",), "Test against a spread of each upstream's releases."),
    "live": (("live",), "Run the live tests, with the network and their secrets."),
}
_ENDINGS = {1: "red", 2: "wrong call or configuration", 3: "inconclusive"}


def add_sessions(project: str | Path = ".") -> None:
    """Register `canary`, `pinned`, `matrix` and `live`. `project` starts at the noxfile's folder.

    Arguments after nox's `--` go to `canary run`. A bare `nox` runs `canary` and none of the rest.
    """
    for name, (lanes, description) in _SESSIONS.items():
        _add(name, description, ["run", *lanes, "--project", str(project)])


def _add(name: str, description: str, arguments: list[str]) -> None:
    def run(session: nox.Session) -> None:
        status = cli.main([*arguments, *session.posargs])
        if status == cli.INTERRUPTED:
            raise KeyboardInterrupt
        # Never a skip, which nox counts as success.
        if status:
            session.error(_ENDINGS[status])

    run.__doc__ = description
    nox.session(name=name, venv_backend="none", default=name == "canary")(run)
