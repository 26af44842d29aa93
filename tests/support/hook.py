"""A webhook's server on loopback, and events to send to it."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from viewfinder import Event


def events(numbers):
    fixed = {"event": "entered", "name": "yard", "source": "door", "time": 0, "label": "person"}
    return [Event(frame=number, track=number, **fixed) for number in numbers]


class Hook(ThreadingHTTPServer):
    """It answers with its `status`, and keeps the bodies to which that was 200."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/hook"
        self.status, self.taken, self.requests = 200, [], []
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if (status := self.server.status) == 200:
            self.server.taken.append(body)
        self.server.requests.append((self.path, self.headers))
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def log_message(self, *details):
        pass
