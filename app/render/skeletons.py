"""Keypoints and the bones between them. Left and right each have their colour."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.frame import Floats
from ..core.geometry import Affine, Size
from ..core.objects import Objects
from .gl import Program, Quads
from .style import SIDE_COLOURS

_MIDDLE = 0.96, 0.96, 0.96
_FULL_SIZE = 300  # pixels of a box's longer side; smaller skeletons get thinner lines
_MESH_POINTS = 150  # more are a mesh; a whole body with its face and hands has 133
_LEAST_DOTTED = 110  # pixels of a box's longer side, below which a mesh's points would merge


class _Skeleton(NamedTuple):
    """A model's bones and then its joints, which are bones from a point to itself."""

    starts: NDArray[np.intp]
    ends: NDArray[np.intp]
    radii: NDArray[np.float64]
    colours: Floats | None  # None if it has no sides


@lru_cache(maxsize=16)
def _skeleton(names: tuple[str, ...], bones: tuple[tuple[int, int], ...]) -> _Skeleton:
    sides = [next((s for s in SIDE_COLOURS if s in name.split("_")), None) for name in names]
    pairs = [*bones, *((index, index) for index in range(len(names)))]
    starts, ends = np.array(pairs).T
    joint, bone = (0.9, 1.0) if len(names) > _MESH_POINTS else (3.0, 1.5)
    shared = (sides[a] if sides[a] == sides[b] else None for a, b in pairs)
    colours = np.array([SIDE_COLOURS.get(side or "", _MIDDLE) for side in shared], np.float32)
    radii = np.where(starts == ends, joint, bone)
    return _Skeleton(starts, ends, radii, colours if any(sides) else None)


class SkeletonLayer:
    def __init__(self) -> None:
        self._program, self._quads = Program("bone"), Quads([4, 1, 3])

    def draw(
        self, objects: Objects, tints: Floats, zoom: Affine, viewport: Size, scale: float
    ) -> None:
        assert objects.keypoints is not None
        names, keypoints = objects.keypoint_names, objects.keypoints
        starts, ends, radii, colours = _skeleton(tuple(names), tuple(map(tuple, objects.bones)))
        rows = np.empty((len(objects), len(starts), 8), np.float32)
        places = keypoints[..., :2] * (zoom.xx, zoom.yy) + (zoom.x0, zoom.y0)
        rows[..., 0:2], rows[..., 2:4] = places[:, starts], places[:, ends]
        sizes = (objects.boxes[:, 2:] - objects.boxes[:, :2]).max(axis=1) * zoom.yy / scale
        rows[..., 4] = np.clip(sizes / _FULL_SIZE, 0.55, 1)[:, None] * scale * radii
        rows[..., 5:] = tints[:, None] if colours is None else colours
        # A detector's keypoints carry its box's score, which has passed its own threshold.
        visible = (keypoints[..., 2] > objects.visible_above) | (not objects.bones)
        shown, is_mesh = visible[:, starts] & visible[:, ends], len(names) > _MESH_POINTS
        if is_mesh and objects.bones:
            shown[sizes * scale < _LEAST_DOTTED, len(objects.bones) :] = False

        # The dark edges of a mesh's many points would hide the face.
        self._program.use(viewport=viewport, edging=0 if is_mesh else 0.45)
        self._quads.draw(rows[shown])
