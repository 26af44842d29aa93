"""Exports seeded detectors with Ultralytics, and records that library's boxes for each.

    python tests/references/record_ultralytics.py

Run it where `ultralytics` is installed. The exports are under that library's AGPL, so they go to
.cache. Only numbers are committed: two of the files' raw outputs, and the boxes made of them.
"""

import contextlib
import shutil
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from ultralytics import YOLO
from ultralytics.data.augment import LetterBox
from ultralytics.nn.tasks import DetectionModel

HERE = Path(__file__).resolve().parent
EXPORTS = HERE.parents[1] / ".cache" / "tests" / "ultralytics"
SIZE, NAMES = (160, 192), {0: "cat", 1: "dog", 2: "sea lion"}
MODELS = {
    "yolov8": ("yolov8n.yaml", {}),
    "end2end": ("yolo26n.yaml", {"nms": False}),
    "yolov8-dynamic": ("yolov8n.yaml", {"dynamic": True, "simplify": False, "opset": 12}),
    "yolov5u": ("yolov5n.yaml", {"opset": 11}),
    "yolov9": ("yolov9t.yaml", {"simplify": False}),
    "yolo11": ("yolo11n.yaml", {"opset": 20}),
    "yolo12": ("yolo12n.yaml", {"dynamic": True}),
}


def seeded(cfg, pictures):
    """Its batch statistics are the pictures', so that the signal reaches the last layer."""
    torch.manual_seed(0)
    network = DetectionModel(cfg, nc=len(NAMES), verbose=False)
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
            layer.weight.data.fill_(0.3)
        elif isinstance(layer, torch.nn.Conv2d) and layer.bias is not None:
            gives_distances = layer.out_channels == 4
            layer.weight.data.mul_(3 if gives_distances else 6)
            layer.bias.data.fill_(2 if gives_distances else -1.5)
    network.train()(torch.from_numpy(np.concatenate([*map(as_input, pictures)])))
    model = YOLO(cfg)
    network.names, network.args, network.task = NAMES, model.model.args, "detect"
    model.model = network.eval()
    return model


def as_input(picture):
    boxed = LetterBox(SIZE, auto=False)(image=picture)
    return (boxed[None, ..., ::-1].transpose(0, 3, 1, 2) / 255).astype(np.float32)


def boxes(path, picture):
    [result] = YOLO(path).predict(picture, imgsz=SIZE, rect=False, conf=0.25)
    return result.boxes.data.numpy()


def main():
    y, x = np.mgrid[:333, :500, :1][:2]
    waves = np.random.default_rng(0).uniform(-0.06, 0.06, (2, 3))
    picture = (127 + 120 * np.sin(x * waves[0]) * np.cos(y * waves[1])).astype(np.uint8)
    unscaled = picture[:121, : SIZE[1]].copy()  # a seeded network magnifies a resize's rounding
    EXPORTS.mkdir(parents=True, exist_ok=True)
    kept = {"shape": picture.shape}
    for name, (cfg, options) in MODELS.items():
        path = EXPORTS / f"{name}.onnx"
        with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
            model = seeded(cfg, [picture, unscaled])
            shutil.move(model.export(format="onnx", imgsz=SIZE, **options), path)
        np.savez(path.with_suffix(".npz"), picture=unscaled, found=boxes(path, unscaled))
        if name in ("yolov8", "end2end"):
            [raw] = onnxruntime.InferenceSession(path).run(None, {"images": as_input(picture)})
            kept |= {name: raw, f"{name} found": boxes(path, picture)}
    np.savez_compressed(HERE / "ultralytics.npz", **kept)


if __name__ == "__main__":
    main()
