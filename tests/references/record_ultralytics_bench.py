"""Writes seeded YOLO11n models that find about 20 objects a frame in a clip, for speed benchmarks.

    python tests/references/record_ultralytics_bench.py .cache/tests/demo.mp4

Run it where `ultralytics` is installed. Each model.onnx is exported from the model.pt beside it,
so both hold the same weights. They are under that library's AGPL, so they go to .cache.
"""

import argparse

import cv2
import numpy as np
import record_common as common
from record_ultralytics_tasks import seeded
from ultralytics import YOLO

SIZE, OBJECTS = (384, 640), 20  # the input that predict itself chooses for a 16:9 frame
EIGHTY = {n: f"class {n}" for n in range(80)}
MODELS = {
    "bench-detect": ("yolo11n.yaml", EIGHTY),
    "bench-segment": ("yolo11n-seg.yaml", EIGHTY),
    "bench-pose": ("yolo11n-pose.yaml", {0: "person"}),
}


def frames_of(clip, count):
    capture, frames = cv2.VideoCapture(clip), []
    for index in np.linspace(0, capture.get(cv2.CAP_PROP_FRAME_COUNT), count, endpoint=False):
        capture.set(cv2.CAP_PROP_POS_FRAMES, int(index))
        is_read, frame = capture.read()
        assert is_read, f"cannot read {clip}"
        frames.append(frame)
    return frames


def counts(model, frames):
    options = {"imgsz": SIZE, "rect": False, "conf": common.SCORE, "verbose": False}
    return [len(model.predict(frame, **options)[0]) for frame in frames]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("clip")
    frames = frames_of(parser.parse_args().clip, 32)
    shown = frames[::2]
    # Normalised on one scene alone, a network finds hundreds of objects in its other frames.
    pictures = shown + common.photographs(*shown[0].shape[:2])
    for name, (cfg, names) in MODELS.items():
        candidates = OBJECTS * len(shown) // 3  # a level
        for _ in range(2):  # the second round makes up for what suppression removed in the first
            model = seeded(cfg, pictures, SIZE, names, candidates=candidates, shown=len(shown))
            candidates = round(candidates * OBJECTS / np.mean(counts(model, shown)))
        path = common.folder_for(name) / "model.pt"
        model.save(path)
        found = counts(YOLO(YOLO(path).export(format="onnx", imgsz=SIZE)), frames)
        assert OBJECTS / 2 < np.mean(found) < OBJECTS * 2 and len(set(found)) > 1, found
        print(name, "finds", found, flush=True)


if __name__ == "__main__":
    main()
