"""Exports seeded detectors to TFLite with Ultralytics, and records that library's boxes for each.

    python tests/references/record_ultralytics_tflite.py WAY [NAME...]

    WAY          Needs                                      Input  Boxes
    litert       ultralytics 8.4.83 or later, litert-torch  NCHW   Fractions, but pixels end to end
    onnx2tf      ultralytics up to 8.4.82, onnx2tf          NHWC   Fractions
    saved_model  ultralytics 8.4.190, onnx2tf               NHWC   Pixels

The exports are under Ultralytics' AGPL, so they go to .cache, and none is committed.
"""

import contextlib
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from record_ultralytics import HERE, SIZE, boxes, seeded

EXPORTS = HERE.parents[1] / ".cache" / "tests" / "exports"
MODELS = {
    "yolov8": ("yolov8n.yaml", {}),
    "yolo11": ("yolo11n.yaml", {}),
    "yolo26": ("yolo26n.yaml", {"nms": False}),
}
FORMATS = {"litert": "litert", "onnx2tf": "tflite", "saved_model": "saved_model"}


def export(model, way, options):
    """The TFLite file, and the export from which Ultralytics predicts rightly."""
    # onnx2tf compares its layers with ONNX's on these, and would download them if they were absent.
    samples = np.random.default_rng(0).random((20, 128, 128, 3), np.float32)
    np.save("calibration_image_sample_data_20x128x128x3_float32.npy", samples)
    made = Path(model.export(format=FORMATS[way], imgsz=SIZE, **options))
    # Given the file beside a SavedModel, it takes the pixels for fractions and scales them again.
    return next(made.glob("*_float32.tflite")) if made.is_dir() else made, made


def main(way, *names):
    y, x = np.mgrid[:333, :500, :1][:2]
    waves = np.random.default_rng(0).uniform(-0.06, 0.06, (2, 3))
    picture = (127 + 120 * np.sin(x * waves[0]) * np.cos(y * waves[1])).astype(np.uint8)
    unscaled = picture[:121, : SIZE[1]].copy()  # a seeded network magnifies a resize's rounding
    for name in names or MODELS:
        cfg, options = MODELS[name]
        path = EXPORTS / f"{name}-{way}-tflite" / "model.tflite"
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
            file, predictor = export(seeded(cfg, [picture, unscaled]), way, options)
            np.savez(
                path.with_name("found.npz"), picture=unscaled, found=boxes(predictor, unscaled)
            )
            shutil.copy(file, path)


if __name__ == "__main__":
    main(*sys.argv[1:])
