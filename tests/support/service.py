"""`viewfinder serve` in a process of its own, and clients for it."""

import http.client
import json
import os
import re
import shutil
import socket
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

from .waiting import VIEWFINDER, until


def free_port():
    """One that the system has assigned, for a program that must come back on the same."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def write_config(folder, model, cameras, more="", web="listen = 0"):
    """`cameras` are each one's lines of TOML by its name."""
    tables = "".join(f"[cameras.{json.dumps(name)}]\n{lines}\n" for name, lines in cameras.items())
    text = (
        f'format = 1\nmodels = ["{model}"]\nbackend = "onnxruntime"\n{more}\n{tables}[web]\n{web}\n'
    )
    (path := folder / "service.toml").write_text(text)
    return path


class Served:
    """A command that says where to watch."""

    def __init__(self, *arguments, **environment):
        self._log = tempfile.NamedTemporaryFile()  # noqa: SIM115
        command = [*VIEWFINDER, *map(str, arguments)]
        self.process = subprocess.Popen(command, stderr=self._log, env=os.environ | environment)
        self.port = int(until(self._said_port)[1])
        self.url = f"http://127.0.0.1:{self.port}/"

    @property
    def messages(self):
        return Path(self._log.name).read_text()

    def _said_port(self):
        assert self.process.poll() is None, self.messages
        return re.search(r"Watch at http://.*:(\d+)/", self.messages)

    def ask(self, path, method="GET", body=None, **headers):
        """The status, the text and the headers of an answer."""
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)) as connection:
            connection.request(
                method, path, body, {k.replace("_", "-"): v for k, v in headers.items()}
            )
            answer = connection.getresponse()
            return answer.status, answer.read().decode(), answer.headers

    def status(self):
        return json.loads(self.ask("/status")[1])

    def states(self):
        return [camera["state"] for camera in self.status()["cameras"]]

    def metric(self, name, /, **labels):
        """The sum of the samples with these labels, by Prometheus's own parser."""
        from prometheus_client.parser import text_string_to_metric_families

        families = text_string_to_metric_families(self.ask("/metrics")[1])
        samples = (sample for family in families for sample in family.samples)
        return sum(
            s.value for s in samples if s.name == name and labels.items() <= s.labels.items()
        )

    def video(self, index=0, width=640, **options):
        import websocket

        address = f"ws://127.0.0.1:{self.port}/video/{index}?width={width}"
        return closing(websocket.create_connection(address, 60, http_no_proxy=["*"], **options))

    def stop(self):
        self.process.terminate()
        return self.process.wait(60)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.process.wait()
        self._log.close()


@contextmanager
def chromium(size=(1280, 800)):
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    quiet = "quic", "background-networking", "component-update", "sync", "gpu", "dev-shm-usage"
    flags = "--headless", "--no-first-run", "--no-proxy-server", *(f"--disable-{n}" for n in quiet)
    for flag in *flags, "--window-size={},{}".format(*size):
        options.add_argument(flag)
    if os.geteuid() == 0:  # it does not start otherwise
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    os.environ["no_proxy"] = f"localhost,{os.environ.get('no_proxy', '')}"
    with webdriver.Chrome(
        options, webdriver.ChromeService(shutil.which("chromedriver"))
    ) as browser:
        yield browser
