"""GStreamer's RTSP server, which can be stopped, frozen and started again on the same port."""

import signal
import subprocess

from .data import ROOT

PASSWORD = "s3cr@t"


class RtspServer:
    def __init__(self):
        self.port = 0
        self.start()

    @property
    def url(self):
        return f"rtsp://me:{PASSWORD}@127.0.0.1:{self.port}/camera"

    def start(self, size=(320, 240)):
        command = "/usr/bin/python3", ROOT / "tests/system/rtsp_server.py", self.port, *size
        self._process = subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE)
        self.port = int(self._process.stdout.readline())

    def freeze(self):
        self._process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self._process.send_signal(signal.SIGCONT)

    def close(self):
        with self._process:
            self._process.kill()
