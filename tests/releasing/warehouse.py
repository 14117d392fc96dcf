"""A real index server, pypiserver, behind stand-ins for GitHub's and PyPI's OIDC endpoints."""

import base64
import email
import functools
import io
import json
import socket
import socketserver
import threading
import time
import uuid
from urllib.parse import parse_qs
from wsgiref import simple_server

import jwt
import pypiserver
from cryptography.hazmat.primitives.asymmetric import rsa

ISSUER = "https://token.actions.githubusercontent.com"
WORKFLOW = "octo/app/.github/workflows/release.yml@refs/tags/v1.0"
CLAIMS = {
    "repository": "octo/app",
    "repository_owner": "octo",
    "repository_owner_id": "42",
    "ref": "refs/tags/v1.0",
    "workflow_ref": WORKFLOW,
    "job_workflow_ref": WORKFLOW,
    "environment": "PyPI",
    "event_name": "push",
}
GITLAB = "https://gitlab.com"
GITLAB_CLAIMS = {
    "sub": "project_path:octo/tools/app:ref_type:tag:ref:v1.0",
    "project_path": "octo/tools/app",
    "ci_config_ref_uri": "gitlab.com/octo/tools/app//.gitlab-ci.yml@refs/tags/v1.0",
    "ref_path": "refs/tags/v1.0",
    "sha": "0" * 40,
    "environment": "pypi",
}


@functools.cache
def _key():
    return rsa.generate_private_key(65537, 2048)


def identity(issuer, audience, claims):
    now = int(time.time())
    standard = {"iss": issuer, "aud": audience, "iat": now, "exp": now + 300}
    claims = {**claims, **standard, "jti": uuid.uuid4().hex}
    return jwt.encode(claims, jwt.Key.load(_key(), "RS256"), "RS256")


class _Handler(simple_server.WSGIRequestHandler):
    def get_environ(self):
        return {**super().get_environ(), "connection": self.connection}

    def log_message(self, *_):
        pass


class _Server(socketserver.ThreadingMixIn, simple_server.WSGIServer):
    daemon_threads = True


def _json(status, **body):
    return status, json.dumps(body)


def _refusal(code):
    errors = [{"code": code, "description": "no"}]
    return _json("422 Unprocessable Entity", message="Token request failed", errors=errors)


class Warehouse:
    def __init__(self, folder):
        folder.mkdir()
        self.folder = folder
        self._index = pypiserver.app(
            roots=[folder],
            authenticate=[],
            password_file=".",
            disable_fallback=True,
            backend_arg="simple-dir",
        )
        self.claims = dict(CLAIMS)
        self.lifetime = 900
        self.tokens = {}
        # USER:PASSWORD makes it a private index, which wants that for reading too.
        self.login = None
        # The form of each upload that was let through.
        self.uploads = []
        # By the end of a file's name: a status to answer its upload with once, or "cut".
        self.faults = {}
        # How many listings to answer as if the project did not exist, and from which upload on.
        self.lag = self.lag_after = 0
        self._spent = set()
        self._server = simple_server.make_server("127.0.0.1", 0, self._serve, _Server, _Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    @property
    def files(self):
        return {path.name: path.read_bytes() for path in self.folder.iterdir()}

    @property
    def job_variables(self):
        return {
            "GITHUB_ACTIONS": "true",
            "GITHUB_REF": self.claims["ref"],
            "ACTIONS_ID_TOKEN_REQUEST_URL": f"{self.url}/identity?api-version=2.0",
            "ACTIONS_ID_TOKEN_REQUEST_TOKEN": "request-token",
        }

    def _serve(self, request, start_response):
        body = request["wsgi.input"].read(int(request.get("CONTENT_LENGTH") or 0))
        request["wsgi.input"] = io.BytesIO(body)
        match request["REQUEST_METHOD"], request["PATH_INFO"]:
            case "GET", "/_/oidc/audience":
                answer = _json("200 OK", audience="pypi")
            case "GET", "/identity":
                answer = self._identity(request)
            case "POST", "/_/oidc/mint-token":
                answer = self._mint(body)
            case "POST", "/legacy/":
                answer = self._upload(request, body)
                request["PATH_INFO"] = "/"
            case "POST", _:
                answer = "308 Permanent Redirect", ""
            case _:
                answer = self._listing(request)
        if not answer:
            return self._index(request, start_response)
        start_response(answer[0], [("Location", f"{self.url}/legacy/")])
        return [answer[1].encode()]

    def _identity(self, request):
        query = parse_qs(request["QUERY_STRING"])
        is_job = request.get("HTTP_AUTHORIZATION", "").lower() == "bearer request-token"
        if not is_job or "api-version" not in query:
            return "401 Unauthorized", ""
        [audience] = query["audience"]
        return _json("200 OK", value=identity(ISSUER, audience, self.claims))

    def _mint(self, body):
        try:
            claims = jwt.decode(
                *(json.loads(body)["token"], jwt.Key.load(_key().public_key(), "RS256"), ["RS256"]),
                options={"require": ["iat", "exp", "aud"], "strict_aud": True},
                audience="pypi",
                issuer=[ISSUER, GITLAB],
                leeway=30,
            )
        except (ValueError, KeyError, jwt.DecodeError):
            return _refusal("invalid-payload")
        except jwt.InvalidTokenError:
            return _refusal("invalid-token")
        matched = ("repository", "repository_owner", "repository_owner_id", "job_workflow_ref")
        expected = GITLAB_CLAIMS if claims["iss"] == GITLAB else {n: CLAIMS[n] for n in matched}
        if (
            any(claims.get(name) != value for name, value in expected.items())
            or claims.get("environment", "").lower() != "pypi"
            or claims.get("event_name") == "pull_request_target"
        ):
            return _refusal("invalid-publisher")
        if claims["jti"] in self._spent:
            return _refusal("invalid-reuse-token")
        self._spent.add(claims["jti"])
        token = f"pypi-{uuid.uuid4().hex}"
        self.tokens[token] = int(time.time()) + self.lifetime
        return _json("200 OK", success=True, token=token, expires=self.tokens[token])

    def _given_login(self, request):
        return base64.b64decode(request.get("HTTP_AUTHORIZATION", "Basic ")[6:]).decode()

    def _listing(self, request):
        if self.login and self._given_login(request) != self.login:
            return "401 Unauthorized", ""
        if self.lag and len(self.uploads) >= self.lag_after:
            self.lag -= 1
            return "404 Not Found", ""
        return None

    def _upload(self, request, body):
        login = self._given_login(request)
        valid = [f"__token__:{token}" for token, end in self.tokens.items() if end > time.time()]
        if login not in (self.login, *valid):
            return "403 Invalid or non-existent authentication information.", ""
        header = f"Content-Type: {request['CONTENT_TYPE']}\r\n\r\n".encode()
        parts = email.message_from_bytes(header + body).get_payload()
        form = {part.get_param("name", header="content-disposition"): part for part in parts}
        ending = next((e for e in self.faults if form["content"].get_filename().endswith(e)), None)
        if fault := self.faults.pop(ending, None):
            if fault == "cut":
                request["connection"].shutdown(socket.SHUT_RDWR)
                return "500 Unheard", ""
            return fault, f"\n::error::you sent {login} ##[error]"
        self.uploads.append({name: part.get_payload() for name, part in form.items()})
        return None
