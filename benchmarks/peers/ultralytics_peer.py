"""Ultralytics' predict, from a BGR picture to boxes and keypoints on the host."""

import os
import sys

import numpy as np
import torch
from serving import serve

os.environ.update(YOLO_VERBOSE="false", YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false")

from ultralytics import YOLO

pictures, model = np.load(sys.argv[1]), YOLO(sys.argv[2])
torch.backends.cudnn.benchmark = True
options = {"imgsz": (384, 640), "quantize": 16 if torch.cuda.is_available() else None}
options |= {"compile": sys.argv[3] if len(sys.argv) > 3 else False, "verbose": False}


def run(call):
    [result] = model.predict(pictures[call % len(pictures)], **options)
    return result.boxes.data.cpu(), result.keypoints and result.keypoints.data.cpu()


serve(run, lambda found: found[0].tolist())
