"""Hands and pose on the CPU, from an RGB picture to landmarks, beside MediaPipe's own solutions.

MediaPipe 0.10.21 needs an environment of its own. Exits 1 if we take over 1.25 times its time.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from tests.support import media
from viewfinder import Pipeline
from viewfinder.runtime import open_backend

ROUNDS = 5
ALLOWANCE = 1.25


def compare(model: str, pictures: np.ndarray, peer: subprocess.Popen) -> float:
    """Means, since the detector's frames are few and slow. Each pass leaves out its first frame."""
    ours, theirs = [], []
    with Pipeline(model, backend="onnxruntime") as pipeline:
        for _ in range(ROUNDS):
            pipeline.reset()
            ours += [pipeline(picture, "rgb").latency for picture in pictures][1:]
            print(model, file=peer.stdin, flush=True)
            theirs += json.loads(peer.stdout.readline())[1:]
    ours_ms, theirs_ms = np.mean(ours) * 1000, np.mean(theirs) * 1000
    print(f"  {model:6} Viewfinder {ours_ms:5.1f} ms   MediaPipe {theirs_ms:5.1f} ms a frame")
    return ours_ms / theirs_ms


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="of the environment that has MediaPipe")
    parser.add_argument("clip", help="a short video with hands in it")
    options = parser.parse_args()
    pictures = np.array([picture for _, picture in media.read_video(options.clip)])
    print(open_backend("onnxruntime").target)
    with tempfile.NamedTemporaryFile(suffix=".npy") as file:
        np.save(file.name, pictures)
        command = options.python, Path(__file__).with_name("mediapipe_peer.py"), file.name
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(command, text=True, **pipes) as peer:
            return max(compare(model, pictures, peer) for model in ("hands", "pose")) > ALLOWANCE


if __name__ == "__main__":
    sys.exit(int(main()))
