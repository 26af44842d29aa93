"""YOLOv4-tiny on the CPU, from a BGR picture to detections, beside OpenCV's detector.

Exits 1 if Viewfinder is the slower.
"""

import sys

import cv2

from tests.support import data
from viewfinder import Pipeline
from viewfinder.runtime import open_backend

from .common import nv12_pictures, race


def main() -> int:
    cfg = data.yolov4_tiny()
    pictures = [cv2.cvtColor(picture, cv2.COLOR_YUV2BGR_NV12) for picture in nv12_pictures(10)]
    peer = cv2.dnn.DetectionModel(str(cfg.with_suffix(".weights")), str(cfg))
    peer.setInputParams(scale=1 / 255, size=(416, 416), swapRB=True)
    with Pipeline(cfg, backend="onnxruntime", nms="iou") as pipeline:
        contenders = {
            "Viewfinder": lambda call: pipeline(pictures[call], "bgr"),
            f"OpenCV {cv2.__version__}": lambda call: peer.detect(pictures[call], 0.25, 0.45)[0],
        }
        times = race(contenders, rounds=20, calls=len(pictures))
        print(f"{open_backend('onnxruntime').target}, {cv2.getNumberOfCPUs()} cores")
        for name, (median, slowest) in times.items():
            found = sum(len(contenders[name](call)) for call in range(len(pictures)))
            print(f"  {name:14} {median:6.1f} ms median  {slowest:6.1f} ms p99  {found} detections")
    (ours, _), (theirs, _) = times.values()
    return ours > theirs


if __name__ == "__main__":
    sys.exit(int(main()))
