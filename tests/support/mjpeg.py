"""An IP camera on loopback that sends MJPEG over HTTP, behind a password."""

import base64
import io
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from PIL import Image


class MjpegCamera(ThreadingHTTPServer):
    """Red pictures of its `size`, while it is `flowing`. With no size, it hangs up."""

    def __init__(self, period=0.1):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"HTTP://me:s3cret@127.0.0.1:{self.server_port}/video?token=t0ken"
        self.period, self.size, self.cuts_every_other = period, (64, 48), False
        self.connections = self.sent = 0
        self.picture = None  # an RGB array to send in their place, or a function that gives one
        self.flowing, self.closing = threading.Event(), threading.Event()
        self.flowing.set()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *exception):
        self.size = None
        self.flowing.set()
        self.closing.set()
        self.shutdown()
        self.server_close()

    def next_picture(self, size):
        is_cut, file = self.cuts_every_other and self.sent % 2, io.BytesIO()
        self.sent += 1
        if self.picture is not None:
            picture = self.picture() if callable(self.picture) else self.picture
            Image.fromarray(picture).save(file, "JPEG", quality=95, subsampling=0)
            return file.getvalue()
        if not is_cut:
            Image.new("RGB", size, (200, 30, 40)).save(file, "JPEG")
            return file.getvalue()
        Image.effect_noise(size, 80).convert("RGB").save(file, "JPEG")
        return file.getvalue()[: file.tell() * 2 // 3]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.headers["Authorization"] != f"Basic {base64.b64encode(b'me:s3cret').decode()}":
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            self.end_headers()
            return
        camera = self.server
        camera.connections += 1
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        with suppress(ConnectionError):
            while camera.flowing.wait() and (size := camera.size):
                jpeg = camera.next_picture(size)
                head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
                self.wfile.write(head.encode() + jpeg + b"\r\n")
                camera.closing.wait(camera.period)

    def log_message(self, *details):
        pass
