"""A result drawn over its own frame. The window, recordings and screenshots all use this."""

import numpy as np

from ..geometry import Rect, Size
from ..pipeline.result import Result
from .gl import Program, Quads, gl
from .labels import LabelLayer
from .style import class_colour
from .video import VideoLayer

_FONT_SIZE = 15
_THICKNESS = 2


class Renderer:
    """Belongs to the GL context that is current when it is made."""

    def __init__(self) -> None:
        self._video, self._labels = VideoLayer(), LabelLayer()
        self._box_program, self._boxes = Program("box"), Quads([4, 3])
        gl.glBlendFunc(gl.GL_ONE, gl.GL_ONE_MINUS_SRC_ALPHA)

    def draw(self, result: Result, place: Rect, surface: Size, scale: float) -> None:
        """Fill `place`, counted from the surface's top left. `scale` enlarges lines and text."""
        viewport = place.width, place.height
        gl.glViewport(place.left, surface[1] - place.top - place.height, *viewport)
        gl.glDisable(gl.GL_BLEND)
        self._video.draw(result.frame, viewport)
        found = sorted(result, key=lambda one: one.score)  # the best are drawn last, on top
        if not found:
            return
        zoom = np.tile(np.divide(viewport, result.size), 2)
        boxes = (np.array([one.box for one in found]) * zoom).astype(np.float32)
        tints = np.array([class_colour(one.class_id) for one in found], np.float32)
        thickness = _THICKNESS * scale

        gl.glEnable(gl.GL_BLEND)
        self._box_program.use()
        gl.glUniform2f(self._box_program.uniform("viewport"), *viewport)
        gl.glUniform1f(self._box_program.uniform("thickness"), thickness)
        self._boxes.draw(np.hstack([boxes, tints]))
        labels = [(one.label, one.score) for one in found]
        corners = boxes[:, :2] - [thickness / 2, 0]
        self._labels.draw(labels, corners, tints, viewport, round(_FONT_SIZE * scale))
