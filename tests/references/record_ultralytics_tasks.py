"""Exports a seeded model for each of Ultralytics' tasks, and records that library's results.

    python tests/references/record_ultralytics_tasks.py [NAME ...]

Run it where `ultralytics` is installed. The exports are under that library's AGPL, so they go to
.cache. Only numbers and metadata are committed: the name `raw` writes ultralytics-tasks.npz, with
small exports' raw outputs and the results made of them. Its masks are flattened and bit-packed.
"""

import contextlib
import json
import os
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
import record_common as common
import torch
from ultralytics import RTDETR, YOLO
from ultralytics.data.augment import LetterBox
from ultralytics.nn.tasks import yaml_model_load
from ultralytics.utils import ops

SIZE = (160, 192)
PERSON = {"names": {0: "person"}}
DIGITS = {"names": {n: f"digit {n}" for n in range(10)}, "size": (64, 64)}
# Each has its architecture, what it changes in `seeded`, and its options for the exporter.
MODELS = {
    "yolo11-detect": ("yolo11n.yaml", {}, {}),
    "yolo11-segment": ("yolo11n-seg.yaml", {}, {}),
    "yolo11-pose": ("yolo11n-pose.yaml", PERSON, {}),
    "yolo11-obb": ("yolo11n-obb.yaml", {}, {}),
    "yolo11-classify": ("yolo11n-cls.yaml", DIGITS, {}),
    "yolo26-detect": ("yolo26n.yaml", {}, {"nms": False}),
    "yolo26-segment": ("yolo26n-seg.yaml", {}, {"nms": False}),
    "yolo26-pose": ("yolo26n-pose.yaml", PERSON, {"nms": False}),
    "yolo26-obb": ("yolo26n-obb.yaml", {}, {"nms": False}),
    "yolo26-classify": ("yolo26n-cls.yaml", DIGITS, {}),
    "yolo26-segment-raw": ("yolo26n-seg.yaml", {}, {}),
    "yolo11-detect-nms": ("yolo11n.yaml", {}, {"nms": True}),
    "yolo11-segment-nms": ("yolo11n-seg.yaml", {}, {"nms": True}),
    "yolo11-pose-nms": ("yolo11n-pose.yaml", PERSON, {"nms": True}),
    "yolo11-obb-nms": ("yolo11n-obb.yaml", {}, {"nms": True}),
    "yolo11-pose-2d": ("yolo11n-pose.yaml", {"names": {0: "cat", 1: "dog"}, "points": [5, 2]}, {}),
    "yolo11-detect-batch2": ("yolo11n.yaml", {}, {"batch": 2}),
    "rtdetr-ultralytics": ("rtdetr-l.yaml", {"size": (160, 160)}, {}),
}
RAW = [f"yolo{version}-{task}" for version in (11, 26) for task in ("segment", "pose", "obb")]
RAW += ["rtdetr-ultralytics"]


def maker(cfg):
    return RTDETR if cfg.startswith("rtdetr") else YOLO


def as_input(cfg, pictures, size):
    box = LetterBox(size, auto=False, scale_fill=maker(cfg) is RTDETR)
    return common.as_batch([box(image=picture) for picture in pictures])


def yolo_targets(head, task, candidates):
    targets = {}
    for branch in [head.one2many] + ([head.one2one] if hasattr(head, "one2one_cv2") else []):
        for level, reach in enumerate((3, 2, 1.3)):  # from a box's anchor to its sides, in cells
            sides = common.spread(reach, reach / 6)
            if head.reg_max > 1:  # a side is then a distribution over distances
                sides = common.spread(-(torch.arange(head.reg_max) - reach).abs().repeat(4), 0.7)
            targets[branch["box_head"][level][-1]] = sides
            targets[branch["cls_head"][level][-1]] = common.passing(candidates)
            if "kpts_head" in branch:
                targets[branch["kpts_head"][level]] = common.spread(0, 1.5)
            elif task != "detect":
                extra = {"segment": "mask_head", "pose": "pose_head", "obb": "angle_head"}[task]
                targets[branch[extra][level][-1]] = common.spread(0, 1)
    return targets


def seeded(cfg, pictures, size, names=common.NAMES, points=None, candidates=14, shown=1):
    """A model of which `candidates` boxes a level pass, over the first `shown` pictures."""
    model = maker(cfg)(cfg)
    layout = yaml_model_load(cfg) | ({"kpt_shape": points} if points else {})
    torch.manual_seed(0)
    network = type(model.model)(layout, nc=len(names), verbose=False)
    network.names, network.args, network.task = names, model.model.args, model.task
    head, batch = network.model[-1], as_input(cfg, pictures, size)
    if model.task == "segment":  # or every mask is a chequerboard
        kernel = head.proto.upsample.weight.data
        kernel.copy_(kernel[..., :1, :1].clone())
    common.normalise(network, batch)
    if model.task == "classify":
        common.fit(network, batch, {head.linear: common.spread(0, 1.5)})
    elif maker(cfg) is RTDETR:
        proposer, *refiners = (mlp.layers[-1] for mlp in [head.enc_bbox_head, *head.dec_bbox_head])
        common.fit(network, batch[:1], common.detr_targets(proposer, refiners, head.dec_score_head))
    else:
        common.fit(network, batch[:shown], yolo_targets(head, model.task, candidates))
    model.model = network
    return model


def export(model, path, size, options):
    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as stack:
        stack.callback(os.chdir, Path.cwd())
        os.chdir(scratch)  # the exporter writes to the working directory
        shutil.move(model.export(format="onnx", imgsz=size, **options), path)


def decode(model, picture, size, batch=1):
    def predict(**options):
        options |= {"imgsz": size, "rect": False, "conf": common.SCORE, "verbose": False}
        return model.predict([picture] * batch, **options)[0]

    result = predict(retina_masks=False)
    if result.probs is not None:
        return {"probabilities": result.probs.data.numpy()}
    if result.obb is not None:
        turned = result.obb.numpy()
        found = common.as_rows(turned.xyxy, turned.conf, turned.cls)
        return {"found": found, "corners": turned.xyxyxyxy}
    results = {"found": result.boxes.data.numpy()}
    if result.keypoints is not None:
        results["keypoints"] = result.keypoints.data.numpy()
    if result.masks is not None:
        scaled = ops.scale_masks(result.masks.data[None].float(), picture.shape[:2])
        results["masks"] = scaled[0].numpy() > 0.5
        # Each way drops its own empty masks, so the two may keep different rows.
        retina = predict(retina_masks=True)
        results["retina_found"] = retina.boxes.data.numpy()
        results["retina_masks"] = retina.masks.data.numpy().astype(bool)
    return results


def record_export(name):
    cfg, changes, options = MODELS[name]
    changes = {"size": SIZE} | changes
    size = changes["size"]
    # These need no scaling, as a seeded network magnifies a resize's rounding. The padding is odd.
    pictures = common.photographs(*((139, SIZE[1]) if size == SIZE else size))
    path = common.folder_for(name) / "model.onnx"
    model = seeded(cfg, pictures, **changes)
    export(model, path, size, options)
    exported = maker(cfg)(str(path))
    batch = options.get("batch", 1)
    common.record(name, pictures, partial(decode, exported, size=size, batch=batch))


def raw_outputs(name):
    cfg, changes, options = MODELS[name]
    changes = {"size": (64, 96), "candidates": 8} | changes
    size, pictures = changes["size"], common.photographs(167, 301)
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "model.onnx"
        export(seeded(cfg, pictures, **changes), path, size, options)
        exported = maker(cfg)(str(path))
        kept = decode(exported, pictures[0], size)
        common.check(kept, decode(exported, pictures[1], size))
        session = onnxruntime.InferenceSession(path)
    outputs = session.run(None, {"images": as_input(cfg, pictures[:1], size).numpy()})
    kept |= {node.name: value for node, value in zip(session.get_outputs(), outputs, strict=True)}
    kept |= {field: np.packbits(kept[field]) for field in kept if field.endswith("masks")}
    metadata = session.get_modelmeta().custom_metadata_map
    wanted = sorted(metadata.keys() - {"license", "author", "docs", "date"})
    kept["metadata"] = json.dumps({key: metadata[key] for key in wanted})
    kept |= {"shape": pictures[0].shape, "score": common.SCORE}
    return {f"{name}/{field}": value for field, value in kept.items()}


def main():
    for name in sys.argv[1:] or [*MODELS, "raw"]:
        if name == "raw":
            kept = {key: value for each in RAW for key, value in raw_outputs(each).items()}
            np.savez_compressed(common.HERE / "ultralytics-tasks.npz", **kept)
        else:
            record_export(name)


if __name__ == "__main__":
    main()
