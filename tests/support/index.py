"""A package index on loopback that speaks the simple API, as JSON or as HTML."""

import base64
import contextlib
import hashlib
import html
import http.server
import json
import sys
import threading
from collections import defaultdict

from support import packages


class Index:
    def __init__(self):
        self.listings = defaultdict(list)
        self.files = {}
        self.as_html = False
        self.login = None
        # For the paths that hold a key: a status, nonsense as bytes, a content type with
        # its content, "stall" or "trickle".
        self.faults = {}
        self.headers = {}
        self.asked = []
        self.stalling, self._closed = threading.Event(), threading.Event()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.index = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/simple"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()

    def add(
        self,
        name,
        version,
        code="",
        *,
        requires=(),
        extras=None,
        python=None,
        files=None,
        tag="py3-none-any",
        build=None,
        **listing,
    ):
        """Publish a release. With `build`, code that its build runs, it has only an sdist."""
        lines = packages.metadata(requires, extras, python)
        files = {f"{name}/__init__.py": packages.module(version, code), **(files or {})}
        if build is None:
            file = packages.wheel(name, version, files, lines, tag)
        else:
            tree = packages.source_tree(name, version, lines, before=build)
            file = packages.sdist(name, version, {**files, **tree})
        self.add_file(name, *file, python=python, **listing)

    def add_installed(self, name):
        for package, file in packages.repacked(name).items():
            if package not in self.listings:
                self.add_file(package, *file, date="2000-01-01")

    def add_file(self, name, filename, content, *, date="2020-01-01", yanked=False, python=None):
        digest = hashlib.sha256(content).hexdigest()
        self.files[f"/files/{digest}/{filename}"] = content
        self.listings[name].append(
            {
                "filename": filename,
                "url": f"/files/{digest}/{filename}",
                "hashes": {"sha256": digest},
                "size": len(content),
                "upload-time": f"{date}T12:00:00Z",
                "requires-python": python,
                "yanked": yanked,
            }
        )

    def page(self, name):
        files = self.listings[name]
        if not self.as_html:
            page = {"meta": {"api-version": "1.1"}, "name": name, "versions": [], "files": files}
            return "application/vnd.pypi.simple.v1+json", json.dumps(page).encode()
        links = (
            f'<a href="{file["url"]}#sha256={file["hashes"]["sha256"]}"'
            f' data-requires-python="{html.escape(file["requires-python"] or "")}"'
            f"{' data-yanked' if file['yanked'] else ''}>{file['filename']}</a>"
            for file in files
        )
        return "text/html", f"<html><body>{''.join(links)}</body></html>".encode()


class _Server(http.server.ThreadingHTTPServer):
    # uv opens many connections at once, and drops those that it turns out not to need.
    request_queue_size = 256

    def handle_error(self, *arguments):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(*arguments)


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        index = self.server.index
        name = self.path.removeprefix("/simple/").strip("/")
        fault = next((fault for key, fault in index.faults.items() if key in self.path), None)
        expected = index.login and f"Basic {base64.b64encode(index.login.encode()).decode()}"
        index.asked.append(self.path)
        if expected and self.headers["Authorization"] != expected:
            self._answer(401)
        elif isinstance(fault, int):
            self._answer(fault)
        elif isinstance(fault, str):
            index.stalling.set()
            with contextlib.suppress(OSError):
                self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 99999\r\n\r\n")
                while not index._closed.wait(0.02):
                    self.wfile.write(b" " * (fault == "trickle"))
        elif isinstance(fault, tuple):
            self._answer(200, *fault)
        elif fault:
            self._answer(200, "application/vnd.pypi.simple.v1+json", fault)
        elif self.path in index.files:
            self._answer(200, "application/octet-stream", index.files[self.path])
        elif name in index.listings:
            self._answer(200, *index.page(name))
        else:
            self._answer(404)

    do_HEAD = do_GET

    def _answer(self, status, kind="text/plain", content=b""):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(content)))
        for header in self.server.index.headers.items():
            self.send_header(*header)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content)

    def log_message(self, *_):
        pass
