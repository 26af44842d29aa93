"""The host's side of select.cu."""

import struct

import numpy as np

from ...geometry import Affine, Size
from ..contract import MAX_DETECTIONS, Criteria, Selected
from .kernels import launch
from .memory import DeviceTensor, Workspace

_CRITERIA = struct.Struct("<9fi")
_SELECTED = np.dtype(
    [
        ("counts", np.int32, 4),
        ("boxes", np.float32, (MAX_DETECTIONS, 4)),
        ("scores", np.float32, MAX_DETECTIONS),
        ("classes", np.int32, MAX_DETECTIONS),
    ]
)
_GATHER_THREADS, _SUPPRESS_THREADS = 256, 1024


class GpuSelect:
    def __init__(self, space: Workspace, boxes: DeviceTensor, scores: DeviceTensor) -> None:
        self._stream, self._boxes, self._scores = space.stream, boxes, scores
        _, rows, self._class_count = scores.shape
        self._score_count = rows * self._class_count
        self._parameters = space.parameters(_CRITERIA.size + -(-self._class_count // 8))
        self._keys, self._counts = space.zeros(8 * self._score_count), space.zeros(8)
        host, self._selected = space.mapped(_SELECTED.itemsize)
        self._fields = [host.view(_SELECTED)[name][0] for name in _SELECTED.names or ()]
        self._aimed: tuple[Criteria, Affine, Size] | None = None

    def aim(self, criteria: Criteria, to_frame: Affine, frame: Size) -> None:
        if self._aimed == (criteria, to_frame, frame):
            return
        self._aimed = criteria, to_frame, frame
        score, overlap, exponent, classes, by_class = criteria
        unit = to_frame.then(Affine.scaling(1 / frame[0], 1 / frame[1]))
        limits = score, overlap, -1 if exponent is None else exponent
        host = self._parameters.host
        place = unit.xx, unit.yy, unit.x0, unit.y0, *frame
        _CRITERIA.pack_into(host.data, 0, *limits, *place, by_class)
        wanted = [classes is None or index in classes for index in range(self._class_count)]
        host[_CRITERIA.size :] = np.packbits(wanted, bitorder="little")

    def run(self) -> None:
        criteria, shared = self._parameters.address, (self._class_count, self._keys, self._counts)
        blocks = -(-self._score_count // _GATHER_THREADS)
        gather = criteria, self._boxes.address, self._scores.address, self._score_count, *shared
        launch("select.cu", "gather", self._stream, blocks, _GATHER_THREADS, *gather)
        suppress = criteria, self._boxes.address, *shared, self._selected
        launch("select.cu", "suppress", self._stream, 1, _SUPPRESS_THREADS, *suppress)

    def read(self) -> Selected:
        counts, boxes, scores, classes = self._fields
        count, candidates, invalid, _ = counts.tolist()
        arrays = boxes[:count].copy(), scores[:count].copy(), classes[:count].copy()
        return Selected(*arrays, candidates, invalid)
