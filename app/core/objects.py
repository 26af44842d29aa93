"""The objects that models find: one as `Object`, and a frame's as `Objects`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .frame import Floats
from .mask import Mask


class Classification(NamedTuple):
    """One class that a classifier gives to a frame or an object.

    >>> for one in result.classifications:
    ...     print(one.label, one.score)
    """

    model: str
    label: str
    class_id: int
    score: float

    def to_json(self) -> dict[str, Any]:
        """It as a dictionary, as in `--results`.

        >>> viewfinder.Classification("resnet", "tench", 0, 0.91234).to_json()
        {'model': 'resnet', 'label': 'tench', 'class': 0, 'score': 0.9123}
        """
        names = {"model": self.model, "label": self.label}
        return {**names, "class": self.class_id, "score": round(self.score, 4)}


@dataclass(frozen=True, slots=True, kw_only=True)
class Object:
    """One object, as plain Python values. `Objects` describes the fields.

    >>> found = result[0]
    >>> left, top, right, bottom = found.box
    >>> found.label, found.track
    ('person', None)
    """

    model: str
    label: str
    class_id: int
    score: float
    box: tuple[float, float, float, float]
    keypoints: Mapping[str, tuple[float, float, float]] = field(default_factory=dict, hash=False)
    mask: Mask | None = None
    extras: Mapping[str, Any] = field(default_factory=dict, hash=False)
    track: int | None = None
    corners: tuple[tuple[float, float], ...] | None = None
    classifications: tuple[Classification, ...] = ()

    def to_json(self) -> dict[str, Any]:
        """It as a dictionary, as in `--results`.

        >>> sorted(result[0].to_json())
        ['box', 'class', 'label', 'model', 'score']
        """
        row = {
            "model": self.model,
            "label": self.label,
            "class": self.class_id,
            "score": round(self.score, 4),
            "box": [round(edge, 2) for edge in self.box],
        }
        if self.track is not None:
            row["track"] = self.track
        if self.corners:
            row["corners"] = [[round(x, 2), round(y, 2)] for x, y in self.corners]
        if self.classifications:
            row["classifications"] = [one.to_json() for one in self.classifications]
        if self.keypoints:
            points = self.keypoints.values()
            row["keypoints"] = [[round(x, 2), round(y, 2), round(s, 4)] for x, y, s in points]
        if self.mask:
            row["mask"] = self.mask.to_json()
        for name, value in self.extras.items():
            row[name] = value if isinstance(value, str) else np.round(value, 4).tolist()
        return row


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class Objects:
    """One model's detections in one frame as parallel arrays, best score first.

    Positions are in the upright frame's pixels. `boxes` are left, top, right and bottom, and
    `keypoints` are x, y and a score. `classes` index `labels`, the model's whole list, and `bones`
    are pairs of indices into `keypoint_names`. A keypoint counts as seen if its score is above
    `visible_above`. `tracks` are ids, or 0 for none yet, and `trails` the recent centres of each,
    the newest last. `corners` are [n, 4, 2] of oriented boxes, and `classifications` what a cascade
    has made of each object, best first. With `are_regions`, each is all of one class in the frame.
    With no arrays given, it is the empty value.

    >>> result.objects["yolov4-tiny"].boxes.shape
    (2, 4)
    """

    model: str
    labels: tuple[str, ...] = field(repr=False)
    keypoint_names: tuple[str, ...] = field(default=(), repr=False)
    bones: tuple[tuple[int, int], ...] = field(default=(), repr=False)
    visible_above: float = field(default=0.5, repr=False)
    are_regions: bool = field(default=False, repr=False)
    boxes: Floats = field(default_factory=lambda: np.empty((0, 4), np.float32))
    scores: Floats = field(default_factory=lambda: np.empty(0, np.float32))
    classes: NDArray[np.int32] = field(default_factory=lambda: np.empty(0, np.int32))
    keypoints: Floats | None = None
    masks: tuple[Mask, ...] | None = None
    extras: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    tracks: NDArray[np.int64] | None = None
    trails: Floats | None = field(default=None, repr=False)
    corners: Floats | None = None
    classifications: tuple[tuple[Classification, ...], ...] | None = None

    def __post_init__(self) -> None:
        count = len(self.scores)
        shapes = self.boxes.shape, self.scores.shape, self.classes.shape
        if shapes != ((count, 4), (count,), (count,)):
            raise ValueError(f"boxes, scores and classes must be (n, 4), (n,), (n,), not {shapes}")
        wanted = count, len(self.keypoint_names), 3
        if self.keypoints is not None and self.keypoints.shape != wanted:
            raise ValueError(f"keypoints must be {wanted}, not {self.keypoints.shape}")
        further = self.masks, self.tracks, self.trails, self.corners, self.classifications
        if any(
            rows is not None and len(rows) != count for rows in (*further, *self.extras.values())
        ):
            raise ValueError(f"masks, tracks, extras and the like must each have {count} rows")

    def only(self, rows: NDArray[np.intp]) -> "Objects":
        """The objects at these indices, which must be ascending."""
        if len(rows) == len(self):
            return self
        names = "boxes", "scores", "classes", "keypoints", "tracks", "trails", "corners"
        arrays = {name: array[rows] for name in names if (array := getattr(self, name)) is not None}
        masks = self.masks and tuple(self.masks[row] for row in rows)
        classified = self.classifications and tuple(self.classifications[row] for row in rows)
        extras = {name: values[rows] for name, values in self.extras.items()}
        return replace(self, masks=masks, classifications=classified, extras=extras, **arrays)

    def __len__(self) -> int:
        return len(self.scores)

    def __iter__(self) -> Iterator[Object]:
        """Each row as an `Object`.

        >>> [found.class_id for found in result.objects["yolov4-tiny"]]
        [0, 0]
        """
        rows = zip(self.boxes.tolist(), self.scores.tolist(), self.classes.tolist(), strict=True)
        for row, (box, score, class_id) in enumerate(rows):
            points = [] if self.keypoints is None else self.keypoints[row].tolist()
            corners = [] if self.corners is None else self.corners[row].tolist()
            yield Object(
                model=self.model,
                label=self.labels[class_id],
                class_id=class_id,
                score=score,
                box=tuple(box),
                keypoints=dict(zip(self.keypoint_names, map(tuple, points), strict=False)),
                mask=self.masks[row] if self.masks else None,
                extras={name: values[row].tolist() for name, values in self.extras.items()},
                track=None if self.tracks is None else int(self.tracks[row]) or None,
                corners=tuple(map(tuple, corners)) or None,
                classifications=self.classifications[row] if self.classifications else (),
            )
