"""What else the boxes that NMS has kept carry. The reference for gpu/kept_rows.cu."""

import numpy as np

from ...core.frame import Floats
from ...core.geometry import Size
from ..contract import LEVELS_PER_LOGIT, Patch
from .nms import CpuNms


class CpuGatherRows:
    def __init__(self, nms: CpuNms, rows: Floats) -> None:
        self._nms, self._rows = nms, rows

    def run(self, count: int | None = None) -> None:
        """Do nothing: the rows are on the host already."""

    def read(self, slot: int, count: int) -> Floats:
        return np.asarray(self._rows[slot, self._nms.kept_rows[slot][:count]])


class CpuAssembleMasks:
    def __init__(
        self, nms: CpuNms, boxes: Floats, weights: Floats, prototypes: Floats, size: Size, most: int
    ) -> None:
        self._nms, self._most = nms, most
        self._boxes, self._weights, self._prototypes = boxes, weights, prototypes
        self._cells = np.array(prototypes.shape[:1:-1] * 2)
        self._cells_per_pixel = (self._cells / (size * 2)).astype(np.float32)

    def run(self, count: int | None = None) -> None:
        self._patches = [
            [self._patch(slot, row) for row in rows[: self._most]]
            for slot, rows in enumerate(self._nms.kept_rows)
        ]

    def read(self, slot: int, count: int) -> tuple[list[Patch], int]:
        patches = self._patches[slot][:count]
        return [patch for patch, _ in patches], sum(has_nan for _, has_nan in patches)

    def _patch(self, slot: int, row: int) -> tuple[Patch, bool]:
        """The cells whose centres are around the box. Beyond the prototypes, their edges repeat."""
        edges = np.floor(self._boxes[slot, row] * self._cells_per_pixel - 0.5)
        left, top, right, bottom = edges.clip(-1, self._cells - 1).astype(int).tolist()
        window = self._prototypes[slot, :, max(top, 0) : bottom + 2, max(left, 0) : right + 2]
        logits = np.einsum("k,kyx->yx", self._weights[slot, row], window)
        levels = np.rint(127.5 + LEVELS_PER_LOGIT * np.nan_to_num(logits)).clip(0, 255)
        columns, rows = self._cells[:2]
        beyond = (top < 0, bottom + 1 == rows), (left < 0, right + 1 == columns)
        grid = np.pad(levels.astype(np.uint8), np.array(beyond, int), mode="edge")
        return Patch(grid, left, top, bool(grid.max() < 128)), bool(np.isnan(logits).any())
