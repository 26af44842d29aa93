"""Runs where MediaPipe is installed. For each line of input, it times one pass over the frames."""

import json
import sys
import time

import numpy as np
from mediapipe.python import solutions

MODELS = {
    "hands": solutions.hands.Hands,
    "pose": lambda: solutions.pose.Pose(enable_segmentation=True),
}

pictures = np.load(sys.argv[1])
for line in sys.stdin:
    seconds = []
    with MODELS[line.strip()]() as model:
        for picture in pictures:
            start = time.perf_counter()
            model.process(picture)
            seconds.append(time.perf_counter() - start)
    print(json.dumps(seconds), flush=True)
