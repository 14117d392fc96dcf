"""The issues and workflow runs of the repository that GitHub's variables name."""

import contextlib
import datetime as dt
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

import msgspec

from canary._util.errors import UsageError
from canary.github import actions
from canary.github.client import Client, Refusal

LABEL = "compat-canary"
_ACTIONS_BOT = "github-actions[bot]"


@dataclass(frozen=True)
class Ticket:
    """An issue as GitHub has it."""

    number: int
    title: str
    state: str
    body: str | None = None
    state_reason: str | None = None
    closed_at: dt.datetime | None = None
    locked: bool = False


@dataclass(frozen=True)
class Workflow:
    state: str
    created_at: dt.datetime


@dataclass(frozen=True)
class WorkflowRun:
    id: int
    created_at: dt.datetime
    conclusion: str | None = None


class GitHubRepository:
    def __init__(self, client: Client, name: str) -> None:
        self._client = client
        self._path = f"/repos/{name}"

    def default_branch(self) -> str:
        return str(self._client.get(self._path)["default_branch"])

    def _login(self) -> str:
        try:
            return str(self._client.get("/user")["login"])
        except Refusal:  # A workflow's own token is no user's.
            return _ACTIONS_BOT

    def tickets(self) -> list[Ticket]:
        """List the issues with our label or our login, which no stranger can have made."""
        found = {
            item["number"]: item
            for sign in ({"labels": LABEL}, {"creator": self._login()})
            for item in self._client.each(f"{self._path}/issues", state="all", **sign)
            if "pull_request" not in item
        }
        return msgspec.convert(list(found.values()), list[Ticket])

    def open(self, title: str, body: str) -> int:
        with contextlib.suppress(Refusal):  # It exists, or this token may not label.
            label = {"name": LABEL, "color": "f2d178"}
            self._client.create(f"{self._path}/labels", label, key="name")
        issue = {"title": title, "body": body, "labels": [LABEL]}
        return int(self._client.create(f"{self._path}/issues", issue, key="body")["number"])

    def edit(self, number: int, changes: dict[str, Any]) -> None:
        self._client.patch(f"{self._path}/issues/{number}", changes)

    def comment(self, number: int, body: str) -> None:
        self._client.create(f"{self._path}/issues/{number}/comments", {"body": body}, key="body")

    def _workflow(self, file: str) -> str:
        return f"{self._path}/actions/workflows/{quote(file, safe='')}"

    def workflow(self, file: str) -> Workflow:
        return msgspec.convert(self._client.get(self._workflow(file)), Workflow)

    def runs(self, file: str, **query: str) -> list[WorkflowRun]:
        """List a workflow's latest runs, newest first."""
        page = self._client.get(f"{self._workflow(file)}/runs", per_page="100", **query)
        return msgspec.convert(page["workflow_runs"], list[WorkflowRun])


@contextlib.contextmanager
def connected(*, to_write: bool) -> Iterator[GitHubRepository]:
    name, token = actions.variable("REPOSITORY"), actions.variable("TOKEN").strip()
    if not re.fullmatch(r"[\w.-]+/[\w.-]+", name):
        raise UsageError(f"GITHUB_REPOSITORY: expected OWNER/NAME, got {name!r}")
    if to_write and not token:
        raise UsageError("set GITHUB_TOKEN to a token with `issues: write`, or use --dry-run")
    url = actions.variable("API_URL") or "https://api.github.com"
    with contextlib.closing(Client(url, token)) as client:
        yield GitHubRepository(client, name)
