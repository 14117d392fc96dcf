"""GitHub's REST API on loopback, as far as issues and workflow runs go, with its rules.

github = GitHub()
os.environ.update(github.start_run("canary.yml"))   # The variables of one run's report job.
...                                                 # Run `canary notify`.
github.end_run("failure")
github.issues, github.comments, github.notifications
"""

import datetime as dt
import http.server
import json
import re
import threading
from collections import defaultdict
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urlencode, urlsplit

REPOSITORY = "owner/app"
TOKEN = "ghs_stand-in"
BOT = "github-actions[bot]"


def stamp(days_ago=0):
    return f"{dt.datetime.now(dt.UTC) - dt.timedelta(days=days_ago):%Y-%m-%dT%H:%M:%SZ}"


class Refused(Exception):
    """The arguments are the status and the message."""


@dataclass
class Fault:
    """An answer to give once, in place of the real one, to a request such as "POST /issues"."""

    request: str
    status: int
    headers: dict = field(default_factory=dict)
    message: str = "Server Error"
    # The request has its effect, and only the answer is lost.
    takes_effect: bool = False


class GitHub:
    def __init__(self):
        self.issues = []
        self.comments = defaultdict(list)
        self.labels = set()
        self.workflows = {}
        self.runs = []
        self.permissions = {"issues": "write", "actions": "read"}
        self.has_issues = True
        self.drops_labels = False
        self.faults = []
        # Each request as "METHOD /path", and each event that would reach somebody's inbox.
        self.requests = []
        self.notifications = []
        self._server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.github = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    @property
    def open_issues(self):
        return [issue for issue in self.issues if issue["state"] == "open"]

    @property
    def writes(self):
        return [request for request in self.requests if not request.startswith("GET")]

    def add_workflow(self, file, state="active", days_ago=0):
        self.workflows[file] = {"state": state, "created_at": stamp(days_ago)}

    def start_run(self, workflow="canary.yml", *, days_ago=0, branch="main", event="schedule"):
        """Returns the variables that the runner would set, and the job's token."""
        if workflow not in self.workflows:
            self.add_workflow(workflow, days_ago=days_ago)
        run = {"id": len(self.runs) + 1, "workflow": workflow, "branch": branch, "event": event}
        self.runs.append(
            {**run, "created_at": stamp(days_ago), "status": "in_progress", "conclusion": None}
        )
        ref = f"refs/heads/{branch}"
        return {
            "GITHUB_ACTIONS": "true",
            "GITHUB_API_URL": self.url,
            "GITHUB_SERVER_URL": self.url,
            "GITHUB_REPOSITORY": REPOSITORY,
            "GITHUB_EVENT_NAME": event,
            "GITHUB_REF": ref,
            "GITHUB_RUN_ID": str(run["id"]),
            "GITHUB_WORKFLOW_REF": f"{REPOSITORY}/.github/workflows/{workflow}@{ref}",
            "GITHUB_TOKEN": TOKEN,
        }

    def end_run(self, conclusion):
        self.runs[-1].update(status="completed", conclusion=conclusion)

    def add_issue(self, title, body=None, *, creator="stranger", labels=(), **more):
        issue = {
            "number": len(self.issues) + 1,
            "title": title,
            "body": body,
            "user": {"login": creator},
            "labels": [{"name": name} for name in labels],
            "state": "open",
            "state_reason": None,
            "closed_at": None,
            "locked": False,
            **more,
        }
        self.issues.append(issue)
        return issue

    def close_issue(self, number, reason="completed", days_ago=0):
        closed = {"state": "closed", "state_reason": reason, "closed_at": stamp(days_ago)}
        self.issues[number - 1].update(closed)

    def answer(self, method, path, query, content):
        """The status and the JSON for a path inside the repository."""
        area = "actions" if path.startswith("/actions") else "issues"
        allowed = ("read", "write") if method == "GET" else ("write",)
        if path and self.permissions.get(area) not in allowed:
            raise Refused(403, "Resource not accessible by integration")
        if len(content.get("body") or "") > 65_536 or len(content.get("title", "")) > 256:
            raise Refused(422, "Validation Failed: too long")
        match method, *path.split("/")[1:]:
            case ("GET",):
                return 200, {"default_branch": "main"}
            case "GET", "issues":
                return 200, [issue for issue in reversed(self.issues) if _is_listed(issue, query)]
            case "POST", "issues":
                return 201, self._open(**content)
            case "PATCH", "issues", number:
                return 200, self._edit(int(number), **content)
            case "GET", "issues", number, "comments":
                return 200, [{"body": body} for body in self.comments[int(number)]]
            case "POST", "issues", number, "comments":
                if self.issues[int(number) - 1]["locked"]:
                    raise Refused(403, "Unable to create comment because issue is locked.")
                self.comments[int(number)].append(content["body"])
                self.notifications.append(("comment", int(number)))
                return 201, content
            case "GET", "labels":
                return 200, [{"name": name} for name in self.labels]
            case "POST", "labels":
                if content["name"] in self.labels or not re.fullmatch(
                    r"[\da-f]{6}", content["color"]
                ):
                    raise Refused(422, "Validation Failed")
                self.labels.add(content["name"])
                return 201, content
            case "GET", "actions", "workflows", file if file in self.workflows:
                return 200, self.workflows[file]
            case "GET", "actions", "workflows", file, "runs" if file in self.workflows:
                wanted = {key: query[key] for key in ("branch", "event", "status") if key in query}
                runs = [r for r in self.runs if r.items() >= {**wanted, "workflow": file}.items()]
                return 200, {"workflow_runs": runs[::-1][: _page_size(query)]}
        raise Refused(404, "Not Found")

    def _open(self, title, body=None, labels=()):
        if not self.has_issues:
            raise Refused(410, "Issues are disabled for this repo")
        issue = self.add_issue(title, body, creator=BOT, labels=() if self.drops_labels else labels)
        self.notifications.append(("open", issue["number"]))
        return issue

    def _edit(self, number, state=None, state_reason=None, **text):
        issue = self.issues[number - 1]
        if state_reason not in (None, "completed", "not_planned", "duplicate", "reopened"):
            raise Refused(422, "Validation Failed")
        if state and state != issue["state"]:
            closed_at = stamp() if state == "closed" else None
            issue.update(state=state, state_reason=state_reason, closed_at=closed_at)
            self.notifications.append(("close" if closed_at else "reopen", number))
        if "labels" in text:
            text["labels"] = [{"name": name} for name in text["labels"]]
        issue.update(text)
        return issue


def _page_size(query):
    return min(int(query.get("per_page", 30)), 100)


def _is_listed(issue, query):
    labels = {label["name"] for label in issue["labels"]}
    return (
        query.get("state", "open") in ("all", issue["state"])
        and query.get("creator") in (None, issue["user"]["login"])
        and labels.issuperset(filter(None, query.get("labels", "").split(",")))
    )


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        github, address = self.server.github, urlsplit(self.path)
        path = re.sub(rf"^/(repos/{REPOSITORY}|repositories/1)\b", "", address.path)
        content = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
        github.requests.append(request := f"{self.command} {path}")
        fault = next((fault for fault in github.faults if fault.request == request), None)
        try:
            if not fault or fault.takes_effect:
                self._check(address.path, path)
                answer = self._page(path, dict(parse_qsl(address.query)), content)
        except Refused as refused:
            answer = refused.args[0], {"message": refused.args[1]}, {}
        if fault:
            github.faults.remove(fault)
            answer = fault.status, {"message": fault.message}, fault.headers
        self._send(*answer)

    do_POST = do_PATCH = do_GET

    def _check(self, whole_path, path):
        token = self.headers["Authorization"]
        if not self.headers["User-Agent"]:
            raise Refused(403, "Request forbidden: it has no User-Agent")
        if self.headers["X-GitHub-Api-Version"] not in (None, "2022-11-28", "2026-03-10"):
            raise Refused(400, "Unknown API version")
        if token != f"Bearer {TOKEN}" and (token or self.command != "GET"):
            raise Refused(401, "Bad credentials")
        if whole_path == "/user":
            raise Refused(403, "Resource not accessible by integration")
        if whole_path == path:
            raise Refused(404, "Not Found")

    def _page(self, path, query, content):
        github = self.server.github
        status, found = github.answer(self.command, path, query, content)
        if not isinstance(found, list):
            return status, found, {}
        # The next page has a cursor and another path, so that only its link leads there.
        start = int(query.get("after", 0))
        end = start + _page_size(query)
        following = f"{github.url}/repositories/1{path}?{urlencode({**query, 'after': end})}"
        link = {"Link": f'<{following}>; rel="next"'} if end < len(found) else {}
        return status, found[start:end], link

    def _send(self, status, value, headers):
        content = json.dumps(value).encode()
        self.send_response(status)
        usual = {"Content-Type": "application/json", "Content-Length": len(content)}
        for name, text in {**usual, **headers}.items():
            self.send_header(name, str(text))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass
