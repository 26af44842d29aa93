"""What became of one frame, and what a program can do with it."""

import io
import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral
from pathlib import Path
from time import perf_counter
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ..core.errors import ViewfinderError
from ..core.files import some
from ..core.frame import Bytes, Floats
from ..core.geometry import Affine, centred
from ..core.objects import Object
from ..core.scene import Scene
from ..core.settings import Settings
from ..render.style import Style
from ..sinks.output import Output
from ..sinks.pictures import save_picture
from .supervision import to_detections

_HIDDEN_GREY = 110
_NOTEBOOK_SIZE = 1280, 960


@dataclass(frozen=True, slots=True, eq=False)
class Result(Scene):
    """What the models found in one frame. Iterate over it, index it, filter it or draw it.

    >>> for found in result:
    ...     print(found.label, found.score > 0.5)
    person True
    person True
    """

    timings: dict[str, float]  # seconds a step, summed over the models; of a batch, its share
    latency: float  # seconds to `objects` from a live frame's arrival, or a file's frame's turn
    finished: float = field(default_factory=perf_counter, repr=False)

    @property
    def boxes(self) -> Floats:
        """Every object's left, top, right and bottom, as [n, 4].

        >>> widths = result.boxes[:, 2] - result.boxes[:, 0]
        >>> len(result[widths > 1000])
        0
        """
        return np.concatenate([np.empty((0, 4), "f4"), *(o.boxes for o in self.objects.values())])

    @property
    def scores(self) -> Floats:
        """Every object's score.

        >>> len(result[result.scores > 0.5])
        2
        """
        return np.concatenate([np.empty(0, "f4"), *(o.scores for o in self.objects.values())])

    @property
    def labels(self) -> NDArray[np.str_]:
        """Every object's label.

        >>> len(result[result.labels == "person"])
        2
        """
        labels = [own.labels[n] for own in self.objects.values() for n in own.classes.tolist()]
        return np.array(labels, str)

    @overload
    def __getitem__(self, index: int) -> Object: ...

    @overload
    def __getitem__(self, index: slice | Sequence[int] | NDArray[Any]) -> "Result": ...

    def __getitem__(self, index: Any) -> "Object | Result":
        """One object by its number, or a result with those of a slice, a list or a boolean array.

        The objects keep their order, and what is redacted stays so.

        >>> result[0].label, len(result[:1])
        ('person', 1)
        """
        if isinstance(index, str):
            raise ViewfinderError(
                f"A result has no key {index!r}. Use filter({index!r}) for a class, "
                f"or objects[{index!r}] for a model."
            )
        if isinstance(index, Integral):
            return next(iter(self[[int(index)]]))
        is_kept, objects, start = np.zeros(len(self), bool), {}, 0
        is_kept[index] = True
        for model, own in self.objects.items():
            objects[model] = own.only(np.flatnonzero(is_kept[start : start + len(own)]))
            start += len(own)
        return replace(self, objects=objects)

    def filter(
        self,
        labels: str | Collection[str] | None = None,
        *,
        score: float | None = None,
        model: str | None = None,
    ) -> "Result":
        """The same with only the objects of these labels, above this score and of this model.

        >>> len(result.filter("person", score=0.5)), len(result.filter(["car", "bus"]))
        (2, 0)
        """
        if model is not None and model not in self.objects:
            raise ViewfinderError(f"No model is named {model!r}. Use {some([*self.objects])}.")
        if score is not None:
            score = Settings().updated({"score": score}).score
        is_kept = self.scores > (-np.inf if score is None else score)
        if model is not None:
            is_its = [name == model for name in self.objects]
            is_kept &= np.repeat(is_its, [*map(len, self.objects.values())])
        if labels is not None:
            is_one = isinstance(labels, str) or not isinstance(labels, Collection)
            wanted = [str(one).casefold() for one in ([labels] if is_one else labels)]
            known = {label.casefold() for own in self.objects.values() for label in own.labels}
            if missing := [label for label in wanted if label not in known]:
                raise ViewfinderError(f"No model has a class {missing[0]!r}. See pipeline.labels.")
            is_kept &= np.array([label.casefold() in wanted for label in self.labels], bool)
        return self[is_kept]

    def image(self, channels: str) -> Bytes:
        """The upright frame as a new [height, width, 3] array, in "rgb" or "bgr" order.

        It has no overlay, and what is redacted is grey.

        >>> result.image("rgb").shape
        (994, 1768, 3)
        """
        from ..runtime.cpu.warp import sample_rgb

        if channels.lower() not in ("rgb", "bgr"):
            raise ViewfinderError(f"channels is {channels!r}. Use 'rgb' or 'bgr'.")
        rgb = sample_rgb(self.frame.on_host(), Affine(), self.size)
        if self.redaction:
            for left, top, right, bottom in self.redaction.boxes.tolist():
                rgb[top:bottom, left:right] = _HIDDEN_GREY
            if self.redaction.hides_all:
                rgb[:] = 0
        return rgb if channels.lower() == "rgb" else np.ascontiguousarray(rgb[..., ::-1])

    def plot(
        self,
        overlay: str = "full",
        *,
        scores: bool = True,
        keypoints: bool = True,
        trails: bool = True,
    ) -> Bytes:
        """The frame as the window draws it, as an RGB array. `overlay` is full, boxes or none.

        >>> result.plot(scores=False).shape
        (994, 1768, 3)
        """
        from ..render.canvas import shared_canvas  # which loads OpenGL

        style = Style(overlay=overlay, scores=scores, keypoints=keypoints, trails=trails)
        return shared_canvas().paint(self, style=style)

    def save(
        self,
        path: str | os.PathLike[str],
        overlay: str = "full",
        *,
        overwrite: bool = False,
        **parts: bool,
    ) -> None:
        """Write what `plot` gives as a picture. A file that exists needs `overwrite`.

        >>> result.save("annotated.jpg", scores=False)
        """
        save_picture(self.plot(overlay, **parts), Output.of_program(Path(path), overwrite))

    def to_supervision(self) -> Any:
        """The objects as `supervision.Detections`, whose `class_id` indexes `pipeline.labels`.

        >>> result.to_supervision()["class_name"].tolist()
        ['person', 'person']
        """
        return to_detections(self)

    def _repr_jpeg_(self) -> bytes:
        """What a notebook shows."""
        from ..render.canvas import shared_canvas

        size = min(self.frame.shown_size, centred(self.frame.shown_size, _NOTEBOOK_SIZE).size)
        picture = Image.fromarray(shared_canvas().paint(self, size))
        picture.save(file := io.BytesIO(), "JPEG", quality=90)
        return file.getvalue()
