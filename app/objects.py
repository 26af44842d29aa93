"""What every model finds."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, slots=True, kw_only=True)
class Object:
    """One row of `Objects`, as plain Python values."""

    model: str
    label: str
    class_id: int
    score: float
    box: tuple[float, float, float, float]

    def to_json(self) -> dict[str, Any]:
        return {
            "model": self.model,
            "label": self.label,
            "class": self.class_id,
            "score": round(self.score, 4),
            "box": [round(edge, 2) for edge in self.box],
        }


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class Objects:
    """One model's finds in one frame as parallel arrays, best score first.

    `boxes` are left, top, right and bottom in pixels of the upright frame. `classes` index
    `labels`, the model's whole list. With no arrays given, it is the empty value.
    """

    model: str
    labels: tuple[str, ...] = field(repr=False)
    boxes: NDArray[np.float32] = field(default_factory=lambda: np.empty((0, 4), np.float32))
    scores: NDArray[np.float32] = field(default_factory=lambda: np.empty(0, np.float32))
    classes: NDArray[np.int32] = field(default_factory=lambda: np.empty(0, np.int32))

    def __post_init__(self) -> None:
        count = len(self.scores)
        shapes = self.boxes.shape, self.scores.shape, self.classes.shape
        if shapes != ((count, 4), (count,), (count,)):
            raise ValueError(f"boxes, scores and classes must be (n, 4), (n,), (n,), not {shapes}")

    def __len__(self) -> int:
        return len(self.scores)

    def __iter__(self) -> Iterator[Object]:
        rows = zip(self.boxes.tolist(), self.scores.tolist(), self.classes.tolist(), strict=True)
        for box, score, index in rows:
            label = self.labels[index]
            yield Object(model=self.model, label=label, class_id=index, score=score, box=tuple(box))
