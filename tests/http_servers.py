"""HTTP servers on loopback that stand in for other programs."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from stream.local.process import HOST


@contextmanager
def http_server(answer):
    """`answer(method, path, body, headers)` gives a status, headers and text. Gives the address."""

    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, headers, text = answer(self.command, self.path, body, dict(self.headers))
            self.send_response_only(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(text.encode())

        do_GET = do_POST = respond

    with ThreadingHTTPServer((HOST, 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            yield f"{HOST}:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def listener(status=200):
    """Gives its address, and the headers and the JSON of what it is sent."""
    posts = []

    def keep(method, path, body, headers):
        assert method == "POST"
        posts.append((headers, json.loads(body)))
        return status, {}, ""

    with http_server(keep) as address:
        yield address, posts
