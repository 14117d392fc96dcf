"""An index on loopback that holds uv to the bindings of names.

uv binds only a project's direct dependencies, and an override undoes even that. But it never looks
past the first index that knows a name. So this one comes first, and lists for a bound name the
files of its own index, whoever asks for it: a dependency, an override or a build. It serves no
file, and runs only for a project that has bindings.
"""

import http.server
import secrets
import socketserver
import weakref
from http import HTTPStatus
from typing import Any
from urllib.request import getproxies_environment

import msgspec
from packaging.utils import canonicalize_name

from canary._util import threads
from canary._util.errors import Trouble
from canary._util.words import without_credentials
from canary.resolve.indexes import Indexes, place
from canary.resolve.releases import File, Releases

_HOST = "127.0.0.1"


class _Server(socketserver.ThreadingTCPServer):
    request_queue_size = 256

    def __init__(self, indexes: Indexes) -> None:
        super().__init__((_HOST, 0), _Handler)
        # Keeps other users of the machine out, and uv from using another run's pages.
        self.prefix = f"/{secrets.token_hex(8)}/"
        self._indexes = indexes
        self._releases = Releases(indexes)
        # Where uv would mix several places, it would mix them for a bound name too.
        strategy = indexes.connection.get("index-strategy", "first-index")
        self._takes_all = bool(indexes.find_links) or strategy != "first-index"

    def files(self, name: str) -> list[File]:
        """List the files to offer for a name. An empty list sends uv on to the other indexes."""
        is_bound = self._indexes.is_bound(name)
        if not is_bound and not self._takes_all:
            return []
        files = [file for release in self._releases.of(name) for file in release.files]
        if is_bound and not files:
            places = " or ".join(place(entry["url"]) for entry in self._indexes.route(name))
            raise Trouble(f"{name} is for the index {places or 'of no source'}, which lacks it")
        return files

    def process_request(self, *connection: Any) -> None:
        threads.detached(lambda: self.process_request_thread(*connection))

    def handle_error(self, *_: object) -> None:
        """Stay silent: uv drops connections that it does not need, and reports any other error."""


class _Handler(http.server.BaseHTTPRequestHandler):
    server: _Server

    def do_GET(self) -> None:
        name = canonicalize_name(self.path.removeprefix(self.server.prefix).strip("/"))
        try:
            files = self.server.files(name) if self.path.startswith(self.server.prefix) else []
        except Trouble as error:
            # uv neither retries this status nor goes on to another index.
            problem = {"detail": without_credentials(str(error))}
            self._answer(HTTPStatus.FAILED_DEPENDENCY, "application/problem+json", problem)
        else:
            listed = [
                {k: v for k, v in msgspec.to_builtins(f).items() if v is not None} for f in files
            ]
            status = HTTPStatus.OK if files else HTTPStatus.NOT_FOUND
            self._answer(status, "application/vnd.pypi.simple.v1+json", {"files": listed})

    def _answer(self, status: HTTPStatus, kind: str, document: object) -> None:
        content = msgspec.json.encode(document)
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, format: str, *_: object) -> None:
        pass


def _around_proxies(connection: dict[str, Any]) -> dict[str, Any]:
    """Return settings with which uv reaches the router without a proxy.

    uv's `no-proxy` applies only to the proxies in its settings, so they all move there.
    """
    given = getproxies_environment()
    proxies = {
        key: proxy
        for scheme in ("http", "https")
        if (
            proxy := connection.get(key := f"{scheme}-proxy") or given.get(scheme, given.get("all"))
        )
    }
    exempt = connection.get("no-proxy") or given.get("no", "").replace(",", " ").split()
    return {**proxies, "no-proxy": [*exempt, _HOST]} if "http-proxy" in proxies else {}


def start(indexes: Indexes, owner: object) -> dict[str, Any]:
    """Serve for as long as `owner` lives. The result is uv's settings."""
    server = _Server(indexes)

    def serve() -> None:
        with server:
            server.serve_forever()

    def stop() -> None:
        threads.detached(server.shutdown)

    threads.detached(serve)
    weakref.finalize(owner, stop).atexit = False
    own: dict[str, Any] = {"url": f"http://{_HOST}:{server.server_address[1]}{server.prefix}"}
    entries = list(indexes.entries)
    if indexes.connection.get("no-index"):
        own["default"], entries = True, [e for e in entries if e.get("explicit")]
    return {
        **indexes.connection,
        **_around_proxies(indexes.connection),
        "index": [own, *entries],
        "index-strategy": "first-index",
        "no-index": False,
    }
