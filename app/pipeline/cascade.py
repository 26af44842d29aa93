"""A classifier that runs on each object of a detector, with crops that stay where the frame is."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ..catalog.labels import class_ids
from ..core.errors import ViewfinderError
from ..core.geometry import Rect, Size
from ..core.objects import Classification, Objects
from ..engines.built import BuiltModel
from ..runtime.contract import Criteria, Image, Seconds, Slot, add_seconds
from ..tasks import TASKS
from ..tasks.contract import Memory, Stage

_FRESH_SECONDS = 1.0  # for which a tracked object keeps its classes


@dataclass
class _Answer:
    """What the classifier has made of one object, or is about to."""

    time: float
    question: tuple[int, Criteria]  # the object's own class, and what the classifier was to keep
    classifications: tuple[Classification, ...] = ()


class Seen(NamedTuple):
    """One frame of a batch, with its objects by model."""

    image: Image
    objects: dict[str, Objects]
    memory: Memory  # the classifier's, of that frame's source


class Cascade(NamedTuple):
    detector: str
    classes: frozenset[int] | None  # the detector's, whose objects are classified
    max_batch: int

    def classify(
        self, stage: Stage, criteria: Criteria, frames: Sequence[Seen], seconds: Seconds
    ) -> Image | None:
        """Add the classifications to each frame's objects, and the time that it took to `seconds`.

        Returns an image on which the classifier gave values that are not numbers, if there is one.
        """
        crops = list[tuple[Slot, _Answer]]()
        answers = [self._answers(frame, criteria, crops) for frame in frames]
        for start in range(0, len(crops), self.max_batch):
            slots, waiting = zip(*crops[start : start + self.max_batch], strict=True)
            stage.submit(slots, criteria, {})
            output = stage.collect()
            add_seconds(seconds, output.seconds)
            if any(output.invalid):
                return crops[start + output.invalid.index(max(output.invalid))][0].image
            for answer, classifications in zip(waiting, output.classifications, strict=True):
                answer.classifications = classifications
        for frame, own in zip(frames, answers, strict=True):
            objects = frame.objects[self.detector]
            earlier = objects.classifications or [()] * len(objects)
            joined = (
                old + (new.classifications if new else ())
                for old, new in zip(earlier, own, strict=True)
            )
            frame.objects[self.detector] = replace(objects, classifications=tuple(joined))
        return None

    def _answers(
        self, frame: Seen, criteria: Criteria, crops: list[tuple[Slot, _Answer]]
    ) -> list[_Answer | None]:
        """Each object's answer. Those that are yet to be found are added to `crops`."""
        objects, now, size = (
            frame.objects[self.detector],
            frame.image.frame.time,
            frame.image.frame.size,
        )
        known: dict[int, _Answer] = frame.memory.get("answers", {})
        known = {t: old for t, old in known.items() if 0 <= now - old.time < _FRESH_SECONDS}
        tracks = [0] * len(objects) if objects.tracks is None else objects.tracks.tolist()
        answers: list[_Answer | None] = []
        for box, class_id, track in zip(
            objects.boxes.tolist(), objects.classes.tolist(), tracks, strict=True
        ):
            answer = known.get(track)
            if self.classes is not None and class_id not in self.classes:
                answer = None
            elif answer is None or answer.question != (class_id, criteria):
                answer = _Answer(now, (class_id, criteria))
                crops.append((Slot(frame.image, _crop(box, size)), answer))
                if track:
                    known[track] = answer
            answers.append(answer)
        frame.memory["answers"] = known
        return answers


def _crop(box: Sequence[float], frame: Size) -> Rect:
    """The pixels of the frame that a box touches, which are at least one."""
    (left, top, right, bottom), (width, height) = box, frame
    left, top = min(max(int(left), 0), width - 1), min(max(int(top), 0), height - 1)
    right, bottom = min(math.ceil(right), width), min(math.ceil(bottom), height)
    return Rect(left, top, max(right - left, 1), max(bottom - top, 1))


def cascades_of(models: Sequence[BuiltModel]) -> dict[str, Cascade]:
    """By the name of each classifier that runs on another model's objects."""
    by_name, cascades = {built.name: built for built in models}, {}
    for built in models:
        if not (on := built.settings.on):
            continue
        if on not in by_name or by_name[on].task is TASKS["classify"]:
            raise ViewfinderError(
                f"{built.name}.on is {on}, which finds no objects. Name a detector."
            )
        wanted = built.settings.on_classes
        classes = None if wanted is None else class_ids(wanted, by_name[on].labels, on)
        cascades[built.name] = Cascade(on, classes, built.max_batch)
    return cascades
