"""A result drawn over its own frame. The window, recordings and screenshots all use this."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ..core.frame import Floats
from ..core.geometry import Affine, Rect, Size
from ..core.objects import Objects
from ..pipeline.result import Result
from .boxes import BoxLayer, top_corners
from .classifications import best_of_each, frame_list
from .gl import gl
from .labels import LabelLayer, Name
from .masks import MaskLayer
from .regions import point_inside
from .skeletons import SkeletonLayer
from .style import SIDE_COLOURS, Style, class_colour, track_colour
from .trails import TrailLayer
from .video import VideoLayer

_FONT_SIZE = 15
_THICKNESS = 2
_LIST_SHARE = 0.4  # of the picture's height, that a frame's classes may take


@lru_cache(maxsize=16)
def _palette(classes: int) -> Floats:
    return np.array([class_colour(class_id) for class_id in range(classes)], np.float32)


@lru_cache(maxsize=16)
def _box_matrix(zoom: Affine) -> Floats:
    """Scales rows of left, top, right and bottom. A mirror swaps left and right."""
    matrix = np.diag(np.array([zoom.xx, zoom.yy] * 2, np.float32))
    return matrix[[2, 1, 0, 3]] if zoom.xx < 0 else matrix


def _names_and_tints(objects: Objects) -> tuple[Sequence[Name], Floats]:
    names = [objects.labels[class_id] for class_id in objects.classes.tolist()]
    if (sides := objects.extras.get("handedness")) is not None:
        names = [f"{side} {name}" for side, name in zip(sides, names, strict=True)]
        tints = np.array([SIDE_COLOURS[side] for side in sides], np.float32)
    elif objects.tracks is not None:
        tints = np.array([*map(track_colour, objects.tracks.tolist())], np.float32)
    else:
        tints = _palette(len(objects.labels)).take(objects.classes, axis=0)
    if objects.tracks is None:
        return names, tints
    pairs = zip(names, objects.tracks.tolist(), strict=True)
    return [(name, id_) if id_ else name for name, id_ in pairs], tints


class Renderer:
    """Draws results over their frames, in the GL context that is current when it is made."""

    def __init__(self, style: Style) -> None:
        self._video, self._labels = VideoLayer(), LabelLayer()
        self._masks, self._skeletons = MaskLayer(style), SkeletonLayer()
        self._style, self._trails = style, TrailLayer()
        self._boxes = BoxLayer()
        gl.glBlendFunc(gl.GL_ONE, gl.GL_ONE_MINUS_SRC_ALPHA)

    def draw(self, result: Result, place: Rect, surface: Size, scale: float, tile: int = 0) -> None:
        """Fill `place`, counted from the surface's top left. `scale` enlarges lines and text.

        Each `tile` has textures of its own, so a frame that is drawn again is not loaded again.
        """
        viewport = place.width, place.height
        gl.glViewport(place.left, surface[1] - place.top - place.height, *viewport)
        gl.glDisable(gl.GL_BLEND)
        mirrored = self._style.mirrored
        self._video.draw(result.frame, tile, viewport, mirrored)
        models = [objects for objects in result.objects.values() if len(objects)]
        if not (models or result.classifications):
            return
        gl.glFlush()  # so that the GPU fills one layer while the next is made ready
        gl.glEnable(gl.GL_BLEND)
        self._labels.begin(round(_FONT_SIZE * scale))
        if models:
            zoom = Affine.scaling(place.width / result.size[0], place.height / result.size[1])
            zoom = zoom.then(Affine(-1, 0, place.width)) if mirrored else zoom
            self._draw_objects(result, models, zoom, viewport, scale)
        if result.classifications:
            room = int(_LIST_SHARE * place.height / self._labels.height)
            self._labels.draw_list(frame_list(result, room), viewport)

    def close(self) -> None:
        self._video.interop.close()

    def _draw_objects(
        self, result: Result, models: Sequence[Objects], zoom: Affine, viewport: Size, scale: float
    ) -> None:
        names, tints = zip(*map(_names_and_tints, models), strict=True)
        for objects, own_tints in zip(models, tints, strict=True):
            if objects.masks:
                self._masks.draw(objects.masks, own_tints, zoom, viewport, 1.5 * scale)
                gl.glFlush()
        for objects, own_tints in zip(models, tints, strict=True):
            if objects.trails is not None:
                self._trails.draw(objects.trails, own_tints, zoom, viewport, scale)
            if objects.keypoints is not None and objects.keypoint_names:
                self._skeletons.draw(objects, own_tints, zoom, viewport, scale)
        all_names = [name for own_names in names for name in own_names]
        scores = np.concatenate([objects.scores for objects in models])
        order = scores.argsort(kind="stable")  # the best go on top
        rows = self._draw_boxes(models, all_names, tints, order, zoom, viewport, _THICKNESS * scale)
        labels, sequels = [all_names[index] for index in order.tolist()], []
        if any(objects.classifications for objects in models):
            said = [own for one in models for own in one.classifications or [()] * len(one)]
            sequels = [best_of_each(said[index], result) for index in order.tolist()]
        self._labels.draw(labels, scores[order], rows[:, :2], rows[:, 4:], viewport, sequels)

    def _draw_boxes(
        self,
        models: Sequence[Objects],
        names: Sequence[Name],
        tints: Sequence[Floats],
        order: NDArray[np.intp],
        zoom: Affine,
        viewport: Size,
        thickness: float,
    ) -> Floats:
        """Returns a row for each object in `order`, from its label's corner to its tint."""
        boxes = np.concatenate([objects.boxes for objects in models])
        rows = np.concatenate([boxes @ _box_matrix(zoom), np.concatenate(tints)], axis=1)
        if zoom.x0:
            rows[:, 0:4:2] += zoom.x0
        is_upright, end = np.ones(len(rows), bool), 0
        for objects, own_tints in zip(models, tints, strict=True):
            own, end = slice(end, end + len(objects)), end + len(objects)
            if objects.corners is not None:
                corners = objects.corners * (zoom.xx, zoom.yy) + (zoom.x0, zoom.y0)
                self._boxes.draw_oriented(corners, own_tints, viewport, thickness)
                rows[own, :2], is_upright[own] = top_corners(corners, viewport), False
            elif objects.are_regions:
                rows[own, :2] = self._centred_labels(objects, names[own], zoom, viewport)
                is_upright[own] = False
        rows = rows.take(order, axis=0)
        upright = rows if is_upright.all() else rows[is_upright[order]]
        self._boxes.draw_upright(upright, viewport, thickness)
        rows[:, 0] -= thickness / 2
        return rows

    def _centred_labels(
        self, objects: Objects, names: Sequence[Name], zoom: Affine, viewport: Size
    ) -> list[tuple[float, float]]:
        """The bottom left corners of labels that lie in the middle of their masks."""
        middles = (zoom(*point_inside(mask)) for mask in objects.masks or ())
        widths = map(self._labels.width_of, names, objects.scores.tolist())
        return [
            (x - width / 2, min(y + self._labels.height / 2, viewport[1]))
            for (x, y), width in zip(middles, widths, strict=True)
        ]
