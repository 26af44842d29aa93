"""Average precision, by COCO's own tools."""

import contextlib
import io
from pathlib import Path


def average_precision(annotations, finds, kind, pictures=None):
    """Over the categories that the finds name, if that is people alone, and else over all."""
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    with contextlib.redirect_stdout(io.StringIO()):
        truth = COCO(annotations)
        evaluation = COCOeval(truth, truth.loadRes(finds), kind)
        if {find["category_id"] for find in finds} == {1}:
            evaluation.params.catIds = [1]
        evaluation.params.imgIds = pictures or evaluation.params.imgIds
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    return evaluation.stats[0]


def box_precision(annotations, paths, frames):
    finds = [
        {
            "image_id": int(Path(path).stem),
            "category_id": int(c) + 1,
            "bbox": [x, y, r - x, b - y],
            "score": s,
        }
        for path, found in zip(paths, frames, strict=True)
        for x, y, r, b, s, c in found.tolist()
    ]
    return average_precision(annotations, finds, "bbox")
