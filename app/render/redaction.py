"""Covering what is redacted, with a pattern that takes nothing from the picture under it."""

from ..core.frame import Floats
from ..core.geometry import Size
from .gl import Program, Quads


class RedactionLayer:
    def __init__(self) -> None:
        self._program, self._quads = Program("redaction"), Quads([4])

    def draw(self, boxes: Floats, viewport: Size, cell: float) -> None:
        """`boxes`, and the side of the pattern's cells, are in pixels of the viewport."""
        self._program.use(viewport=viewport, cell=cell)
        self._quads.draw(boxes)
