"""Nox sessions for any project's noxfile."""

import logging
import sys
from pathlib import Path

import nox

from canary.cli import CANARY
from canary.cli.program import INTERRUPTED, guarded, perform, prepare

_SESSIONS = {
    "canary": ((), "Test against the lock and the newest upstreams, and check the examples."),
    "pinned": (("pinned",), "Test against the lock."),
    "matrix": (("matrix",), "Test against a spread of each upstream's releases."),
    "live": (("live",), "Run the live tests, with the network and their secrets."),
}
_FOR_EXAMPLES = ("project", "subject", "as-of", "upstream", "python", "verbose")
_ENDINGS = {1: "red", 2: "wrong call or configuration", 3: "inconclusive"}
_SEVERITY = (0, 3, 1, 2, INTERRUPTED)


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


def _test(arguments: list[str], *, with_examples: bool) -> int:
    """Run the tests, then check the examples against the same subject, upstreams and date."""
    verb, flags = prepare(CANARY, arguments)
    same = {key: value for key, value in flags.items() if key in _FOR_EXAMPLES}
    status = guarded(CANARY, lambda: perform(CANARY, verb, flags))
    if not with_examples or status in (2, INTERRUPTED):
        return status
    print("\nExamples:")
    same |= {"examples": True, "allow-empty": True}
    examples = guarded(CANARY, lambda: perform(CANARY, "api check", same))
    return max(status, examples, key=_SEVERITY.index)


def _add(name: str, description: str, arguments: list[str]) -> None:
    def run(session: nox.Session) -> None:
        command = [*arguments, *session.posargs]
        # nox prints every library's debug messages, which would include the index's addresses.
        logging.disable(logging.INFO)
        try:
            status = guarded(CANARY, lambda: _test(command, with_examples=name == "canary"))
        finally:
            logging.disable(logging.NOTSET)
        if status == INTERRUPTED:
            raise KeyboardInterrupt
        # Never a skip, which nox counts as success.
        if status:
            session.error(_ENDINGS[status])

    run.__doc__ = description
    nox.session(name=name, venv_backend="none", default=name == "canary")(run)
