"""The outlines of upright and oriented boxes."""

import numpy as np

from ..core.frame import Floats
from ..core.geometry import Size
from .gl import Program, Quads

_RING_CORNERS = 10
_LEFTWARD = 0.25  # or the label of a level box would hop between its two top corners


class BoxLayer:
    """Draws boxes that are given in pixels of the viewport."""

    def __init__(self) -> None:
        self._ring_program, self._rings = Program("box"), Quads([4, 3])
        self._side_program, self._sides = Program("bone"), Quads([4, 1, 3])

    def draw_upright(self, rows: Floats, viewport: Size, thickness: float) -> None:
        """Each row is a box and its tint."""
        self._ring_program.use(viewport=viewport, thickness=thickness)
        self._rings.draw(rows, _RING_CORNERS)

    def draw_oriented(
        self, corners: Floats, tints: Floats, viewport: Size, thickness: float
    ) -> None:
        """Draw side by side, since a stretched input makes a parallelogram of a box."""
        rows = np.zeros((2, len(corners), 4, 8), np.float32)
        rows[..., 0:2], rows[..., 2:4] = corners, np.roll(corners, 1, axis=1)
        rows[..., 4], rows[1, ..., 5:] = thickness / 2, tints[:, None]
        # All dark edges go first, or each side's would notch the last at their corner.
        for sides, edging in zip(rows, (0.35, 0), strict=True):
            self._side_program.use(viewport=viewport, edging=edging)
            self._sides.draw(sides[::-1].reshape(-1, 8))  # the best go on top


def top_corners(corners: Floats, viewport: Size) -> Floats:
    """The corner of each oriented box on which its label stands: the highest that is in view."""
    is_outside = ((corners < 0) | (corners > viewport)).any(axis=2)
    depths = corners[..., 1] + _LEFTWARD * corners[..., 0] + 1e6 * is_outside
    tops: Floats = corners[np.arange(len(corners)), depths.argmin(axis=1)]
    return np.minimum(tops, viewport)
