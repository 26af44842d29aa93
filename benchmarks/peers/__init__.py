"""The peers. Those that need other packages run in an environment and a process of their own."""

import json
import subprocess
import tempfile
import venv
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from tests.support.data import ROOT

PYTHONS: dict[str, str | None] = {}
_PACKAGES = {
    "torch": ["torchvision", "onnx"],
    "mediapipe": ["mediapipe==0.10.21"],
    "ultralytics": ["ultralytics", "onnx", "onnxruntime"],
}


class Peer:
    """It times itself, so the pipe costs it nothing."""

    def __init__(self, process: subprocess.Popen) -> None:
        self._process = process

    def times(self, calls: int) -> list[float]:
        return self._ask("times", calls)

    def finds(self, calls: int) -> list[np.ndarray]:
        return [*map(np.array, self._ask("finds", calls))]

    def _ask(self, *question: object) -> list:
        print(json.dumps(question), file=self._process.stdin, flush=True)
        if not (answer := self._process.stdout.readline()):
            raise SystemExit(f"{self._process.args[1]} has failed.")
        return json.loads(answer)


@contextmanager
def started(script: str, environment: str, pictures: list, *arguments: object) -> Iterator[Peer]:
    with tempfile.NamedTemporaryFile(suffix=".npy") as file:
        np.save(file.name, pictures)
        command = _python(environment), Path(__file__).with_name(script), file.name, *arguments
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(command, text=True, **pipes) as process:
            yield Peer(process)


def _python(environment: str) -> Path:
    if given := PYTHONS.get(environment):
        return Path(given)
    python = (folder := ROOT / ".cache" / "peers" / environment) / "bin" / "python"
    if not python.exists():
        venv.create(folder, with_pip=True)
    subprocess.run([python, "-m", "pip", "install", "-q", *_PACKAGES[environment]], check=True)
    return python
