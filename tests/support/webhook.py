"""A loopback server that takes Apprise's JSON notifications."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        notice = json.loads(self.rfile.read(int(self.headers["content-length"])))
        accepted = self.server.accepts(notice)
        if accepted:
            self.server.received.append(notice | {"path": self.path})
        self.send_response(200 if accepted else 500)
        self.end_headers()

    def log_message(self, *_):
        pass


class Webhook(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"json://127.0.0.1:{self.server_port}"
        self.received = []
        self.accepts = lambda notice: True

    @property
    def titles(self):
        return [notice["title"] for notice in self.received]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
