"""Where this tool was installed from. Its name is not on PyPI, so a project must say where."""

import importlib.metadata
import json
import re

from canary._util.errors import UsageError

_GIT_SOURCE = re.compile(r"git\+[a-z+]+://[\w./:@~%+-]+@[0-9a-f]{40}")


def is_git(source: str) -> bool:
    return bool(_GIT_SOURCE.fullmatch(source))


def source(given: str | None) -> str:
    """A URL for a requirement: git+URL@COMMIT, or that of a wheel or a folder."""
    if given is not None:
        if not is_git(given) or re.search(r"://[^/]*:[^/]*@", given):
            raise UsageError(
                "--source: expected git+URL@COMMIT, with the full commit and no password, as in "
                "git+https://example.com/compat-canary@" + "0" * 40
            )
        return given
    record = importlib.metadata.distribution("compat-canary").read_text("direct_url.json")
    if record is None:
        raise UsageError(
            "there is no record of where compat-canary was installed from. Say where it is, "
            "with --source git+URL@COMMIT."
        )
    origin = json.loads(record)
    url: str = origin["url"]
    return f"git+{url}@{origin['vcs_info']['commit_id']}" if "vcs_info" in origin else url
