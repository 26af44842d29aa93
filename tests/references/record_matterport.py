"""Has Matterport's code write two files of seeded weights, and records what it finds with them.

    python -m tests.references.record_matterport

It needs that project's `mrcnn` package on the path. docs/testing.md gives the versions.
TensorFlow 1.15 will not do: its suppression gives up at the first box of no area.
"""

import tempfile
from pathlib import Path

import keras.backend as backend
import numpy as np
from mrcnn import config, model

from tests.support.seeded import FRAMES, Recording, picture, rounded

SPREADS = {"rpn_class_raw": 1.5, "rpn_bbox_pred": 2, "mrcnn_class_logits": 2, "mrcnn_mask": 3}


class Coco(config.Config):
    NAME, NUM_CLASSES, IMAGES_PER_GPU = "seeded", 81, 1


class Small(Coco):
    """With all changed that its users change."""

    NUM_CLASSES, BACKBONE, FPN_CLASSIF_FC_LAYERS_SIZE = 4, "resnet50", 512
    IMAGE_MIN_DIM, IMAGE_MAX_DIM, MEAN_PIXEL = 192, 256, np.array([43.5, 39.6, 48.2])
    RPN_ANCHOR_SCALES, RPN_ANCHOR_RATIOS = (8, 16, 32, 64, 128), (0.4, 1.5)
    POST_NMS_ROIS_INFERENCE, DETECTION_MAX_INSTANCES = 300, 60


def calibrate(detector, recording):
    """Layer by layer: seed it, and fit it to what it is given."""
    network = detector.keras_model
    images, notes, _ = detector.mold_inputs([picture(256, 192)])
    feed = images, notes, detector.get_anchors(images[0].shape)[None]

    def run(tensor, level=None):
        if level is None:
            values = backend.get_session().run(tensor, dict(zip(network.inputs, feed)))  # noqa: B905
        else:
            values = backend.get_session().run(tensor, {proposer.get_input_at(0): level})
        return values.reshape(-1, values.shape[-1])

    def fit(layer, level=None):
        name, (weights, bias, *statistics) = layer.name, layer.get_weights()
        if statistics:
            given, gain = run(layer.input), 0.3 if name.endswith("2c") else 1
            gains = recording.values(name, weights.shape, 0.5 * gain, gain)
            offsets = recording.values(name + " bias", bias.shape, -0.2, 0.4)
            layer.set_weights([gains, offsets, rounded(given.mean(0)), rounded(given.var(0))])
        elif name.startswith(("conv1", "res", "mrcnn_class_conv", "mrcnn_mask_conv")):
            kernel = recording.values(name, weights.shape, -0.01, 0.01)
            layer.set_weights([kernel, recording.values(name + " bias", bias.shape, -0.1, 0.1)])
        else:
            layer.set_weights([recording.values(name, weights.shape, -0.01, 0.01), 0 * bias])
            made = run(layer.output, level)
            if name == "mrcnn_mask":
                made = np.log(made / (1 - made))
            factor = SPREADS.get(name, 1) / made.std(0).mean()
            kernel = recording.rescaled(name, weights.shape, factor)
            layer.set_weights([kernel, rounded(-made.mean(0) * factor)])

    proposer = network.get_layer("rpn_model")
    for layer in network.layers:
        if layer is proposer:
            finest = run(network.get_layer("fpn_p2").output).reshape(1, 64, 64, -1)
            for inner in filter(lambda inner: inner.weights, proposer.layers):
                fit(inner, finest)
        elif layer.weights:
            fit(layer)


def record(name, settings, sizes):
    recording, small = Recording(), type("Calibration", (settings,), {"IMAGE_MAX_DIM": 256})
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "seeded.h5"
        seeded = model.MaskRCNN("inference", small(), folder)
        calibrate(seeded, recording)
        seeded.keras_model.save_weights(str(path))
        detector = model.MaskRCNN("inference", settings(), folder)
        detector.load_weights(str(path), by_name=True)
        for size in sizes:
            [found] = detector.detect([picture(*size)])
            boxes, masks = found["rois"][:, [1, 0, 3, 2]], found["masks"].transpose(2, 0, 1)
            recording.add(size, boxes, found["scores"], found["class_ids"] - 1, masks)
        windows = detector.mold_inputs([np.zeros((h, w, 3), np.uint8) for w, h in FRAMES])[2]
        recording.add_places([(x, y, right - x, bottom - y) for y, x, bottom, right in windows])
        recording.save(name, path)


if __name__ == "__main__":
    record("matterport", Coco, [(1024, 768), (2048, 1536)])
    # In the same session, so that TensorFlow numbers the names.
    record("matterport-small", Small, [(256, 192), (192, 256)])
