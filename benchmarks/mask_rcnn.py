"""Seeded Mask R-CNN beside torchvision, from a 1080p frame to 100 masks out of 1,000 proposals.

On a GPU both use FP16, and it exits 1 unless Viewfinder takes 6 ms and a quarter of the time.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np

from tests.support import seeded
from viewfinder.catalog.resolve import Choice
from viewfinder.pipeline.ensemble import Ensemble
from viewfinder.pipeline.history import History
from viewfinder.runtime import open_backend

from .common import as_frame, nv12_pictures, race

MOST_MS, LEAST_RATIO = 6, 4


def measure(python: str, folder: Path) -> bool:
    backend, history = open_backend(), History()
    on_gpu = backend.target.backend == "tensorrt"
    pictures = nv12_pictures(40 if on_gpu else 2)
    frames = [backend.pin(as_frame(picture)) for picture in pictures]
    np.save(rgb := folder / "rgb.npy", [cv2.cvtColor(p, cv2.COLOR_YUV2RGB_NV12) for p in pictures])
    weights = seeded.rebuild("torchvision", folder / "seeded.pth")
    models = Choice((str(weights),), settings={"score": 0.05}).models()
    command = python, Path(__file__).with_name("torchvision_peer.py"), weights, rgb
    with (
        Ensemble(backend, models) as ensemble,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as peer,
    ):

        def ours(call: int) -> None:
            assert len(ensemble.process(frames[call], history)) == 100

        def theirs(call: int) -> None:
            print(call, file=peer.stdin, flush=True)
            assert int(peer.stdout.readline()) == 100

        contenders = {"Viewfinder": ours, "torchvision": theirs}
        times = race(contenders, rounds=10 if on_gpu else 3, calls=len(frames))
        steps = ensemble.process(frames[0], history).timings
    print(backend.target)
    for contender, (median, slowest) in times.items():
        print(f"  {contender:12} {median:8.2f} ms median  {slowest:8.2f} ms p99")
    print(" ", ", ".join(f"{step} {1000 * seconds:.2f}" for step, seconds in steps.items()))
    return not on_gpu or times["Viewfinder"][0] <= min(
        MOST_MS, times["torchvision"][0] / LEAST_RATIO
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="an interpreter that has torchvision")
    with tempfile.TemporaryDirectory() as folder:
        return int(not measure(parser.parse_args().python, Path(folder)))


if __name__ == "__main__":
    sys.exit(main())
