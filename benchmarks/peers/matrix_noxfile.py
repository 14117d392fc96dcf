"""The matrix as a maintainer would write it. The benchmark gives its details in variables."""

import os

import nox

REQUIREMENTS = os.environ["PEER_REQUIREMENTS"].split()


@nox.session(venv_backend="uv", allow_parallel=True)
@nox.parametrize("upstream", os.environ["PEER_UPSTREAMS"].split())
def matrix(session: nox.Session, upstream: str) -> None:
    session.install(*REQUIREMENTS, upstream)
    session.run("pytest", "-q")
