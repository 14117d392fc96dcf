"""Where this tool was installed from. Its name is not on PyPI, so a project must say where."""

import importlib.metadata
import json
import re

from canary._util.errors import UsageError

_FETCHABLE = re.compile(r"git\+https?://[\w.-]+(:\d+)?/[\w./~%+-]+@[0-9a-f]{40}")


def is_fetchable(source: str) -> bool:
    """Tell whether a runner can get it, which has neither this machine's files nor its logins."""
    return bool(_FETCHABLE.fullmatch(source))


def source(given: str | None) -> str:
    """A URL for a requirement: git+URL@COMMIT, or that of a wheel or a folder."""
    if given is not None:
        if not is_fetchable(given):
            raise UsageError(
                "--source: expected git+https://URL@COMMIT, with the full commit and no login: a "
                "runner has no SSH key and none of your files. For example: "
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
