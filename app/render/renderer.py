"""A result drawn over its own frame. The window, recordings and `plot` all use this."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.frame import Floats
from ..core.geometry import Affine, Rect, Size
from ..core.objects import Objects
from ..core.scene import Scene
from ..core.shapes import Polyline, Text
from .boxes import BoxLayer, top_corners
from .classifications import best_of_each, frame_list
from .gl import gl
from .labels import LabelLayer, Name
from .masks import MaskLayer
from .places import place_shapes
from .redaction import RedactionLayer
from .regions import point_inside
from .shapes import ShapeLayer
from .skeletons import SkeletonLayer
from .style import SIDE_COLOURS, Style, class_colour, track_colour
from .trails import TrailLayer
from .video import VideoLayer

# In pixels, at a scale of 1.
_FONT_SIZE, _THICKNESS, _REDACTION_CELL = 15, 2, 12
_LEAST_FONT_FOR_SCORES = 13  # a smaller tile has no room for them
_MOST_LABELS = 200  # more than any picture has room for
_LIST_SHARE = 0.4  # of the picture's height, that a frame's classes may take


class _View(NamedTuple):
    """Where and how large a frame is drawn."""

    zoom: Affine  # from the frame's pixels to the viewport's
    viewport: Size
    scale: float  # of lines and text


class _Shown(NamedTuple):
    """One model's objects, as they are drawn."""

    objects: Objects
    names: Sequence[Name]
    tints: Floats


@lru_cache(maxsize=16)
def _palette(classes: int) -> Floats:
    return np.array([class_colour(class_id) for class_id in range(classes)], np.float32)


@lru_cache(maxsize=16)
def _box_matrix(zoom: Affine) -> Floats:
    """Scales rows of left, top, right and bottom. A mirror swaps left and right."""
    matrix = np.diag(np.array([zoom.xx, zoom.yy] * 2, np.float32))
    return matrix[[2, 1, 0, 3]] if zoom.xx < 0 else matrix


def _shown(objects: Objects) -> _Shown:
    names = [objects.labels[class_id] for class_id in objects.classes.tolist()]
    if (sides := objects.extras.get("handedness")) is not None:
        names = [f"{side} {name}" for side, name in zip(sides, names, strict=True)]
        tints = np.array([SIDE_COLOURS[side] for side in sides], np.float32)
    elif objects.tracks is not None:
        tints = np.array([*map(track_colour, objects.tracks.tolist())], np.float32)
    else:
        tints = _palette(len(objects.labels)).take(objects.classes, axis=0)
    if objects.tracks is None:
        return _Shown(objects, names, tints)
    pairs = zip(names, objects.tracks.tolist(), strict=True)
    return _Shown(objects, [(name, id_) if id_ else name for name, id_ in pairs], tints)


def _in_viewport(boxes: NDArray[Any], zoom: Affine) -> Floats:
    placed: Floats = boxes @ _box_matrix(zoom)
    if zoom.x0:
        placed[:, ::2] += zoom.x0
    return placed


def _objects_to_draw(scene: Scene) -> list[Objects]:
    """All but the redacted ones, which get no overlay."""
    models = list(scene.objects.values())
    if scene.redaction:
        hidden = ([*scene.redaction.classes.get(own.model, ())] for own in models)
        models = [
            own.only(np.flatnonzero(~np.isin(own.classes, classes)))
            for own, classes in zip(models, hidden, strict=True)
        ]
    return [objects for objects in models if len(objects)]


class Renderer:
    """Draws scenes, in the GL context that is current when it is made."""

    def __init__(self, style: Style) -> None:
        self.style = style
        self._video, self._redaction, self._shapes = VideoLayer(), RedactionLayer(), ShapeLayer()
        self._masks, self._skeletons, self._trails = MaskLayer(), SkeletonLayer(), TrailLayer()
        self._boxes, self._labels = BoxLayer(), LabelLayer()
        gl.glBlendFunc(gl.GL_ONE, gl.GL_ONE_MINUS_SRC_ALPHA)

    def draw(self, scene: Scene, place: Rect, surface: Size, scale: float, tile: int = 0) -> None:
        """Fill `place`, counted from the surface's top left. `scale` enlarges lines and text.

        Each `tile` has textures of its own, so a frame that is drawn again is not loaded again.
        """
        if scene.redaction and scene.redaction.hides_all:
            return
        viewport, mirrored = place.size, self.style.mirrored
        zoom = Affine.scaling(place.width / scene.size[0], place.height / scene.size[1])
        zoom = zoom.then(Affine(-1, 0, place.width)) if mirrored else zoom
        gl.glViewport(place.left, surface[1] - place.top - place.height, *viewport)
        gl.glDisable(gl.GL_BLEND)
        self._video.draw(scene.frame, tile, viewport, mirrored)
        view, has_overlay = _View(zoom, viewport, scale), self.style.overlay != "none"
        shown = [*map(_shown, _objects_to_draw(scene))] if has_overlay else []
        gl.glFlush()  # so that the GPU fills one layer while the next is made ready
        gl.glEnable(gl.GL_BLEND)
        self._draw_figures(shown, view)
        if scene.redaction:  # over those: any model's mesh or mask could give a face away
            boxes = _in_viewport(scene.redaction.boxes, zoom)
            self._redaction.draw(boxes, viewport, _REDACTION_CELL * scale)
        if has_overlay:
            self._draw_overlay(scene, shown, view)

    def close(self) -> None:
        self._video.interop.close()

    def _draw_figures(self, shown: Sequence[_Shown], view: _View) -> None:
        """Masks, trails and skeletons."""
        style, is_full = self.style, self.style.overlay == "full"
        for objects, _, tints in shown:
            if objects.masks and (is_full or objects.are_regions):  # a region has no box
                self._masks.draw(
                    objects.masks, tints, view.zoom, view.viewport, 1.5 * view.scale, style
                )
                gl.glFlush()
        for objects, _, tints in shown:
            if is_full and style.trails and objects.trails is not None:
                self._trails.draw(objects.trails, tints, *view)
            has_keypoints = objects.keypoints is not None and objects.keypoint_names
            if is_full and style.keypoints and has_keypoints:
                self._skeletons.draw(objects, tints, *view)

    def _draw_overlay(self, scene: Scene, shown: Sequence[_Shown], view: _View) -> None:
        zoom, viewport, scale = view
        font_size = round(_FONT_SIZE * scale)
        self._labels.begin(font_size, self.style.scores and font_size >= _LEAST_FONT_FOR_SCORES)
        shapes = *place_shapes(scene), *scene.shapes
        if lines := [shape for shape in shapes if isinstance(shape, Polyline)]:
            self._shapes.draw(lines, *view)
        if shown:
            self._draw_objects(scene, shown, view)
        if scene.classifications and self.style.overlay == "full":
            room = int(_LIST_SHARE * viewport[1] / self._labels.height)
            self._labels.draw_list(frame_list(scene, room), viewport)
        if texts := [shape for shape in shapes if isinstance(shape, Text)]:
            self._labels.draw_texts(texts, zoom, viewport)

    def _draw_objects(self, scene: Scene, shown: Sequence[_Shown], view: _View) -> None:
        """Boxes and labels."""
        (zoom, viewport, scale), (models, names, tints) = view, zip(*shown, strict=True)
        all_names = [name for own_names in names for name in own_names]
        boxes = np.concatenate([objects.boxes for objects in models])
        # The largest go first. Scores would change places from frame to frame, and so flicker.
        order = ((boxes[:, 0] - boxes[:, 2]) * (boxes[:, 3] - boxes[:, 1])).argsort(kind="stable")
        rows = np.concatenate([_in_viewport(boxes, zoom), np.concatenate(tints)], axis=1)
        self._draw_boxes(models, all_names, rows, zoom, viewport, _THICKNESS * scale)
        if self.style.overlay == "full":
            self._draw_labels(scene, models, all_names, rows, order[:_MOST_LABELS], viewport)

    def _draw_labels(
        self,
        scene: Scene,
        models: Sequence[Objects],
        names: Sequence[Name],
        rows: Floats,
        order: NDArray[np.intp],
        viewport: Size,
    ) -> None:
        scores, sequels = np.concatenate([objects.scores for objects in models]), []
        if any(objects.classifications for objects in models):
            said = [own for one in models for own in one.classifications or [()] * len(one)]
            sequels = [best_of_each(said[index], scene) for index in order.tolist()]
        labels, rows = [names[index] for index in order.tolist()], rows.take(order, axis=0)
        self._labels.draw(labels, scores[order], rows[:, :4], rows[:, 4:], viewport, sequels)

    def _draw_boxes(
        self,
        models: Sequence[Objects],
        names: Sequence[Name],
        rows: Floats,
        zoom: Affine,
        viewport: Size,
        thickness: float,
    ) -> None:
        """`rows` are boxes and tints. Each one's start is then set to its label's corner."""
        is_upright, end = np.ones(len(rows), bool), 0
        for objects in models:
            own, end = slice(end, end + len(objects)), end + len(objects)
            if objects.corners is not None:
                corners = objects.corners * (zoom.xx, zoom.yy) + (zoom.x0, zoom.y0)
                self._boxes.draw_oriented(corners, rows[own, 4:], viewport, thickness)
                rows[own, :2], is_upright[own] = top_corners(corners, viewport), False
            elif objects.are_regions:
                rows[own, :2] = self._centred_labels(objects, names[own], zoom, viewport)
                is_upright[own] = False
        upright = rows if is_upright.all() else rows[is_upright]
        self._boxes.draw_upright(upright[::-1], viewport, thickness)  # the best go on top
        rows[:, 0] -= thickness / 2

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
