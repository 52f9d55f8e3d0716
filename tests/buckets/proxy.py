"""Stands between the clients and a server, to count requests, delay them and make them fail."""

import contextlib
import http.client
import http.server
import io
import json
import socket
import struct
import threading
import time
import urllib.parse
from typing import NamedTuple

RESET, CUT = "reset", "cut"  # Before the server sees the request; halfway through its answer.


class Request(NamedTuple):
    method: str
    path: str
    about: str  # Has the names of the objects, which GCS may be told in the body.
    uploads: bool

    @property
    def changes(self):
        return self.method not in ("GET", "HEAD")


class Proxy(http.server.ThreadingHTTPServer):
    """`fault(request)` gives an HTTP status, RESET, CUT, or None to let the request through."""

    request_queue_size = 1024

    def __init__(self, upstream, one_at_a_time):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.upstream, self.one_at_a_time = upstream, one_at_a_time
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.turn = threading.Lock() if one_at_a_time else contextlib.nullcontext()
        self.deciding = threading.Lock()
        self.reset()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def reset(self):
        self.fault = lambda request: None
        self.delay = 0
        self.requests = []
        self.downloaded = self.uploaded = 0

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        # A server that is down, or a client that is killed, ends the connection.
        with contextlib.suppress(OSError, http.client.HTTPException):
            super().handle()

    def relay(self):
        proxy = self.server
        size = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(size)
        about = urllib.parse.unquote(self.path) + body[:400].decode("latin-1")
        request = Request(self.command, self.path, about, uploads=size > 0)
        with proxy.deciding:
            proxy.requests.append(request)
            proxy.uploaded += size
            fault = RESET if len(body) < size else proxy.fault(request)
        time.sleep(proxy.delay)
        if fault == RESET:
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.close_connection = True
            return
        self.close_connection = fault == CUT
        if isinstance(fault, int):
            status, data = self._refusal(fault)
            self._answer(status, {"content-length": str(len(data))}, io.BytesIO(data), fault)
            return
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", proxy.upstream)) as server:
            self._answer(*self._ask(server, body), fault)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay

    def _ask(self, server, body):
        proxy = self.server
        asked = {name: value for name, value in self.headers.items() if name != "Expect"}
        with proxy.turn:
            server.request(self.command, self.path, body, asked)
            content = answer = server.getresponse()
            headers = {name.lower(): value for name, value in answer.getheaders()}
            if self.command != "HEAD" and (proxy.one_at_a_time or answer.length is None):
                content = io.BytesIO(data := answer.read())
                headers["content-length"] = str(len(data))
        if "location" in headers:  # The rest of an upload must pass through here too.
            headers["location"] = f"{proxy.url}/{headers['location'].split('/', 3)[3]}"
        return answer.status, headers, content

    def _answer(self, status, headers, content, fault):
        """In pieces, so that a download that the client drops costs it little."""
        self.send_response_only(status)
        for name, value in headers.items():
            if name not in ("connection", "transfer-encoding"):
                self.send_header(name, value)
        self.end_headers()
        while self.command != "HEAD" and (data := content.read(1 << 20)):
            with self.server.deciding:
                self.server.downloaded += len(data)
            if fault == CUT:
                self.wfile.write(data[: len(data) // 2])
                break
            self.wfile.write(data)
        if getattr(content, "length", None):  # The server died halfway.
            self.close_connection = True

    def _refusal(self, status):
        text = http.HTTPStatus(status).phrase
        if "/storage/v1/" in self.path:
            return status, json.dumps({"error": {"code": status, "message": text}}).encode()
        code = {403: "AccessDenied", 500: "InternalError", 503: "SlowDown"}.get(status, status)
        return status, f"<Error><Code>{code}</Code><Message>{text}</Message></Error>".encode()


def one_in(count):
    """A fault for every so many requests, of each passing kind in turn."""
    seen = 0

    def fault(request):
        nonlocal seen
        seen += 1
        kinds = [503, RESET, 500, 429, RESET if request.changes else CUT]
        return None if seen % count else kinds[seen // count % len(kinds)]

    return fault
