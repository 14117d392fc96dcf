"""One loopback server that answers as each of the four providers, and records what it is asked."""

import json
import socketserver
import threading
from http.server import BaseHTTPRequestHandler
from urllib.parse import urlsplit

from wire_formats import WIRE_FORMATS, Response

ANSWER = "Hello from the stand-in."
CITY = "Lisbon"  # what every tool is called with, and names in its result


class StandIn(socketserver.ThreadingTCPServer):
    """Calls the first tool on offer until a message holds its result, and otherwise says ANSWER.

    Not an HTTPServer, which looks up its own host name on start.
    """

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.reset()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def reset(self):
        self.requests = []
        self.models_are_retired = False

    def respond(self, path, body):
        for wire_format in WIRE_FORMATS:
            if match := wire_format.route.fullmatch(path):
                request = wire_format.read(json.loads(body), **match.groupdict())
                break
        else:
            raise LookupError(f"no provider serves {path}")
        self.requests.append(request)
        if self.models_are_retired:
            return wire_format.unknown_model(request.model)
        if request.tools and CITY not in request.text:
            return wire_format.call_tool(request.model, request.tools[0], {"city": CITY})
        return wire_format.answer(request.model, ANSWER)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            response = self.server.respond(urlsplit(self.path).path, body)
        except Exception as error:
            # A dropped connection or a 5xx would be retried, with back-off, and hide the reason.
            message = f"the stand-in cannot read this request: {error!r}"
            response = Response({"message": message, "error": {"message": message}}, 400)

        payload = json.dumps(response.body).encode()
        headers = {
            "Content-Type": "application/json",
            "Content-Length": str(len(payload)),
            # Pixeltable builds the clients, so only the server can turn the SDKs' retries off.
            "x-should-retry": "false",
        }
        self.send_response(response.status)
        for name, value in (headers | response.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(payload)

    def log_message(self, *arguments):
        pass
