"""Tiles on 4K mosaics of the COCO sample: AP beside SAHI's, or on a GPU their time."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np

from tests.support import data
from tests.support.coco import average_precision
from tests.support.matching import rows
from viewfinder import Pipeline
from viewfinder.runtime import open_backend
from viewfinder.tasks.tiling import regions

from .common import added, bare_engine, on_gpu, race
from .rows import FLOOR, ON_GPU, Figure, at_least, at_most

SIZE, CELLS, GRID, SCORE = (3840, 2160), (6, 4), (5, 3), 0.05
COCO = data.EXTRA / "coco"


def measure() -> Iterator[Figure]:
    pictures, truth = mosaics()
    yield from _time(pictures) if open_backend().gpu else _accuracy(pictures, truth)


def mosaics() -> tuple[list[np.ndarray], dict]:
    """BGR pictures with 24 of COCO's each, and their annotations."""
    sample = json.loads(next(COCO.glob("instances*.json")).read_text())
    count, cell = CELLS[0] * CELLS[1], np.divide(SIZE, CELLS)
    pictures = [
        np.full((*SIZE[::-1], 3), 114, np.uint8) for _ in sample["images"][count - 1 :: count]
    ]
    annotations = []
    for index, image in enumerate(sample["images"][: count * len(pictures)]):
        number, place = divmod(index, count)
        left, top = (divmod(place, CELLS[0])[::-1] * cell).astype(int).tolist()
        scale = min(*cell / (image["width"], image["height"]), 1)
        small = cv2.imread(str(next(COCO.rglob(image["file_name"]))))
        small = cv2.resize(small, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        pictures[number][top : top + len(small), left : left + small.shape[1]] = small
        for one in (one for one in sample["annotations"] if one["image_id"] == image["id"]):
            box = (np.multiply(one["bbox"], scale) + np.array([left, top, 0, 0])).tolist()
            annotations.append({**one, "image_id": number, "bbox": box, "area": box[2] * box[3]})
    images = [{"id": number} for number in range(len(pictures))]
    return pictures, {**sample, "images": images, "annotations": annotations}


def _accuracy(pictures: list[np.ndarray], truth: dict) -> Iterator[Figure]:
    def precision(frames: list[np.ndarray]) -> float:
        categories = sorted(category["id"] for category in truth["categories"])
        finds = [
            {
                "image_id": n,
                "category_id": categories[int(c)],
                "bbox": [x, y, r - x, b - y],
                "score": s,
            }
            for n, found in enumerate(frames)
            for x, y, r, b, s, c in found.tolist()
        ]
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "truth.json")).write_text(json.dumps(truth))
            return average_precision(path, finds, "bbox")

    def ours(**settings: object) -> float:
        with Pipeline(data.yolov4_tiny(), score=SCORE, **settings) as pipeline:
            return precision([rows(pipeline(picture, "bgr")) for picture in pictures])

    plain = ours()
    with Pipeline(data.yolov4_tiny(), score=SCORE) as pipeline:
        for name, grid in ("5x3", GRID), ("auto", (7, 4)):
            tiled, theirs = (
                ours(tiles=name),
                precision([_sahi(pipeline, p, grid) for p in pictures]),
            )
            what, beside = f"AP on 4K mosaics with `tiles={name}`", f", against {plain:.3f} without"
            yield at_least(what, tiled, 2 * plain, "{:.3f}", beside)
            yield at_least(f"{what}, less SAHI's", tiled - theirs, -0.02, "{:+.3f}")


def _sahi(pipeline: Pipeline, picture: np.ndarray, grid: tuple[int, int]) -> np.ndarray:
    """Its slicing, at our size of tile, and its merging, around the same detector."""
    from sahi.models.base import DetectionModel
    from sahi.predict import get_sliced_prediction
    from sahi.prediction import ObjectPrediction

    class Detector(DetectionModel):
        def load_model(self) -> None:
            self.model = pipeline

        def perform_inference(self, image: np.ndarray) -> None:
            self._original_predictions = pipeline(image, "rgb")

        def _create_object_prediction_list_from_original_predictions(
            self, shift_amount_list: list, full_shape_list: list
        ) -> None:
            shift, shape = np.ravel(shift_amount_list).tolist(), np.ravel(full_shape_list).tolist()
            self._object_prediction_list_per_image = [
                [
                    ObjectPrediction(
                        [*one.box], one.class_id, one.label, None, one.score, shift, shape
                    )
                    for one in self._original_predictions
                ]
            ]

    width, height = regions(SIZE, grid)[1].size
    detector, rgb = Detector(device="cpu"), np.ascontiguousarray(picture[..., ::-1])
    found = get_sliced_prediction(rgb, detector, slice_height=height, slice_width=width, verbose=0)
    return np.array(
        [
            [*one.bbox.to_xyxy(), one.score.value, one.category.id]
            for one in found.object_prediction_list
        ]
    )


def _time(pictures: list[np.ndarray]) -> Iterator[Figure]:
    with (
        Pipeline(data.yolov4_tiny(), tiles=GRID) as pipeline,
        bare_engine(pipeline) as engine,
        closing(pipeline.group.backend.stream()) as stream,
    ):
        arrays = [on_gpu(stream, picture) for picture in pictures]
        contenders = {
            FLOOR: lambda call: engine.run(engine.max_batch),
            ON_GPU: lambda call: pipeline(arrays[call % len(arrays)], "bgr"),
        }
        took = race(contenders, rounds=5, calls=105, run_up=5)
        objects = np.mean([len(pipeline(array, "bgr")) for array in arrays])
    what = "YOLOv4-tiny on 5 x 3 tiles of 4K: a GPU array, over the batched engine"
    beside = f" over {np.median(took[FLOOR]):.2f}, with {objects:.0f} objects"
    yield at_most(what, added(took, ON_GPU), 0.5, "{:.3f} ms", beside)
