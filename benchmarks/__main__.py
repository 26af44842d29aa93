"""Measures what this machine can, and rewrites its half of docs/performance.md.

Exits 1 if a target is missed, or if a peer finds other objects.
"""

import argparse
import os
import sys
from importlib import import_module

from tests.support import data
from viewfinder.measure import machine
from viewfinder.runtime import open_backend

from . import report
from .peers import PYTHONS

PARTS = {
    "gpu": (
        "yolo",
        "families",
        "tasks",
        "mask_rcnn",
        "throughput",
        "cameras",
        "tuning",
        "response",
        "recording",
        "tiles",
        "archive",
    ),
    "cpu": ("cpu", "tasks", "mask_rcnn", "tiles"),
}


def main() -> int:
    backend = open_backend()
    kind = "gpu" if backend.gpu else "cpu"
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    add = parser.add_argument
    names = sorted({*PARTS["gpu"], *PARTS["cpu"]})
    add("--only", choices=names, action="append", help="the docs are then left alone")
    add("--torch", metavar="PYTHON", help="one that has torchvision and onnx; else it is set up")
    add("--mediapipe", metavar="PYTHON", help="one that has MediaPipe 0.10.21; likewise")
    add("--ultralytics", metavar="PYTHON", help="one that has Ultralytics; likewise")
    options = parser.parse_args()
    if unfit := [part for part in options.only or () if part not in PARTS[kind]]:
        parser.error(f"{unfit[0]} is for a machine {'with no' if backend.gpu else 'with a'} GPU")
    if not data.EXTRA.is_dir():
        parser.error("this needs the optional test data: see docs/testing.md")
    PYTHONS.update(
        torch=options.torch, mediapipe=options.mediapipe, ultralytics=options.ultralytics
    )
    folders = data.folders_of_real_models(), str(data.EXTRA / "darknet")
    os.environ["VIEWFINDER_MODELS"] = os.pathsep.join(folders)

    rows = []
    for part in options.only or PARTS[kind]:
        for row in import_module(f".{part}", __package__).measure():
            print(row, flush=True)
            rows.append(row)
    if not options.only:
        report.publish(kind, machine.describe(backend.target), rows)
    return int(not all(row.is_met for row in rows))


if __name__ == "__main__":
    sys.exit(main())
