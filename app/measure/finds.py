"""A model's objects as COCO's results, through the pipeline that runs live."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..capture.pictures import Pictures
from ..core.errors import ViewfinderError
from ..core.objects import Object
from ..core.progress import Progress
from ..core.registry import refuse_failed_stages
from ..pipeline.pipeline import Pipeline
from ..pipeline.player import Playback
from ..pipeline.result import Result
from ..tasks import pose
from .annotations import COCO_KEYPOINTS, Dataset, Row

# Darknet's coco.names keeps PASCAL VOC's words.
_SYNONYMS = {"aeroplane": "airplane", "motorbike": "motorcycle", "sofa": "couch", "tvmonitor": "tv"}


def _plain(name: str) -> str:
    letters = re.sub(r"[\s_-]", "", name.casefold())
    return _SYNONYMS.get(letters, letters)


def categories_by_class(labels: Sequence[str], dataset: Dataset) -> dict[int, Row]:
    """By name, since every model numbers its classes in its own way."""
    named, used = dict[str, Row](), {row["category_id"] for row in dataset["annotations"]}
    for category in sorted(dataset["categories"], key=lambda c: c["id"] not in used):
        first = named.setdefault(_plain(category["name"]), category)
        if first is not category and category["id"] in used:
            raise ViewfinderError(
                f"The annotations have both {first['name']!r} and {category['name']!r}. "
                "Merge the two, or name them apart."
            )
    if not (paired := {i: named[n] for i, n in enumerate(map(_plain, labels)) if n in named}):
        theirs = ", ".join(category["name"] for category in dataset["categories"][:5])
        raise ViewfinderError(
            f"The model's classes ({', '.join(labels[:5])}) and the annotations' ({theirs}) share "
            "no name. Pass --labels with the annotations' names, in the model's order."
        )
    return paired


def find_all(
    pipeline: Pipeline,
    dataset: Dataset,
    paths: Sequence[Path],
    categories: dict[int, Row],
    progress: Progress,
) -> list[Row]:
    images, finds = dataset["images"], list[Row]()

    def note(result: Result) -> None:
        image = images[result.number]
        if result.size != (stated := (image["width"], image["height"])):
            cause = "Its EXIF tag turns it, and the" if result.size == stated[::-1] else "The"
            raise ViewfinderError(
                f"{result.source} is {result.size[0]} x {result.size[1]}. {cause} annotations are "
                f"for {stated[0]} x {stated[1]}. Use the pictures that were annotated."
            )
        for found in result:
            if category := categories.get(found.class_id):
                finds.append({"image_id": image["id"], **dict(_fields(found, category))})

    source = Pictures("the annotated pictures", paths, skips_unreadable=False)
    activity = f"Running {pipeline.group.stages[0].name} in {pipeline.precision.upper()}"
    with pipeline.start([source], [[note]], Playback()) as run:
        for done in run.until_finished():
            progress(activity, done / len(paths))
    refuse_failed_stages()
    return finds


def _fields(found: Object, category: Row) -> Iterator[tuple[str, object]]:
    left, top, right, bottom = found.box
    yield "category_id", category["id"]
    yield "score", round(found.score, 5)
    yield "bbox", [round(number, 2) for number in (left, top, right - left, bottom - top)]
    if found.mask:
        yield "segmentation", found.mask.to_json()
    names = category.get("keypoints") or pose.COCO_KEYPOINTS
    if len(names) == COCO_KEYPOINTS and found.keypoints.keys() >= set(names):
        yield "keypoints", [round(number, 2) for name in names for number in found.keypoints[name]]
