"""COCO's average precision, by COCO's own evaluator."""

import io
from collections.abc import Collection, Iterator
from contextlib import redirect_stdout
from typing import Any

from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from .annotations import COCO_KEYPOINTS, Dataset, Row

# What each figure needs of a result, and the names of the evaluator's summary for it.
_OF_REGIONS = "ap", "ap50", "ap75", "ap_small", "ap_medium", "ap_large", "", "", "ar"
_KINDS = {
    "bbox": ("bbox", _OF_REGIONS),
    "segm": ("segmentation", _OF_REGIONS),
    "keypoints": ("keypoints", ("ap", "ap50", "ap75", "ap_medium", "ap_large", "ar")),
}
KINDS = tuple(_KINDS)
_LEAST_POLYGON = 6  # numbers; the evaluator takes four for a box


def average_precisions(
    dataset: Dataset, finds: list[Row], category_ids: Collection[int]
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each kind that both sides have, over those categories."""
    for kind, (field, _) in _KINDS.items():
        # A result is sized by its box if it has one, so each kind gets its own field alone.
        keys = "image_id", "category_id", "score", field
        own = [{key: row[key] for key in keys} for row in finds if field in row]
        truths = [row for row in dataset["annotations"] if row["category_id"] in category_ids]
        if kind == "bbox" or (own and any(row.get(field) for row in truths)):
            annotations = [_completed(row) for row in truths]
            with redirect_stdout(io.StringIO()):
                figures = _evaluate(kind, {**dataset, "annotations": annotations}, own)
            yield kind, figures


def _completed(truth: Row) -> Row:
    """An object that was annotated with a box alone has that for its outline, and no keypoints."""
    outline = truth.get("segmentation", [])
    if isinstance(outline, list):
        left, top, width, height = truth["bbox"]
        right, bottom = left + width, top + height
        outline = [polygon for polygon in outline if len(polygon) >= _LEAST_POLYGON]
        outline = outline or [[left, top, right, top, right, bottom, left, bottom]]
    if len(truth.get("keypoints", ())) != 3 * COCO_KEYPOINTS:
        truth = {**truth, "keypoints": [0] * 3 * COCO_KEYPOINTS, "num_keypoints": 0}
    return {**truth, "segmentation": outline}


def _indexed(dataset: dict[str, Any]) -> Any:
    coco = COCO()
    coco.dataset = {"info": {}, **dataset}
    coco.createIndex()
    return coco


def _evaluate(kind: str, dataset: Dataset, finds: list[Row]) -> dict[str, Any]:
    truth = _indexed(dataset)
    results = truth.loadRes(finds) if finds else _indexed({**dataset, "annotations": []})
    evaluation = COCOeval(truth, results, kind)
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    summary = zip(_KINDS[kind][1], evaluation.stats.tolist(), strict=False)
    figures: dict[str, Any] = {name: None if v < 0 else v for name, v in summary if name}
    curves = evaluation.eval["precision"][..., 0, -1]  # by overlap, recall and category
    figures["classes"] = {
        truth.cats[id_]["name"]: {"ap": float(curve.mean()), "ap50": float(curve[0].mean())}
        for id_, curve in zip(evaluation.params.catIds, curves.transpose(2, 0, 1), strict=True)
        if curve.min() >= 0  # or else nothing of it is annotated
    }
    return figures
