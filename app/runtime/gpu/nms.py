"""The host's side of nms.cu and rotated_nms.cu."""

import math
import struct
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ...core.geometry import Affine, Size
from ..contract import MAX_CANDIDATES, MAX_DETECTIONS, Criteria, Selected
from .kernels import launch
from .memory import DeviceTensor, Workspace

_SELECTED = np.dtype(
    [
        ("counts", np.int32, 4),
        ("boxes", np.float32, (MAX_DETECTIONS, 4)),
        ("scores", np.float32, MAX_DETECTIONS),
        ("classes", np.int32, MAX_DETECTIONS),
    ]
)
GATHER_THREADS, SUPPRESS_THREADS = 256, 1024
_KEPT_BYTES, _GAUSSIAN_BYTES = 4 * (1 + MAX_DETECTIONS), 24


def criteria_size(places: int, class_count: int) -> int:
    return 16 + 4 * places + -(-class_count // 8)


@lru_cache(maxsize=64)
def packed_criteria(criteria: Criteria, place: tuple[float, ...], classes: int) -> bytes:
    """The score and the rivalry, the numbers of `place`, and then a bit for each class."""
    score, overlap, exponent, wanted, by_class, *_ = criteria
    limits = score, overlap, -1 if exponent is None else exponent, by_class
    bits = np.packbits([wanted is None or c in wanted for c in range(classes)], bitorder="little")
    return struct.pack(f"<3fi{len(place)}f", *limits, *place) + bytes(bits)


@lru_cache(maxsize=512)
def _packed_slot(criteria: Criteria, to_frame: Affine, size: Size, classes: int) -> bytes:
    unit = to_frame.then(Affine.scaling(1 / size[0], 1 / size[1]))
    packed = packed_criteria(criteria, (unit.xx, unit.yy, unit.x0, unit.y0, *size), classes)
    return packed + bytes(-len(packed) % 4)


class GpuNms:
    def __init__(
        self,
        space: Workspace,
        boxes: DeviceTensor,
        scores: DeviceTensor,
        oriented: DeviceTensor | None = None,
    ) -> None:
        self._stream, self._boxes, self._scores = space.stream, boxes, scores
        capacity, _, self._class_count = scores.shape
        self._stride = -(-criteria_size(6, self._class_count) // 4) * 4
        self._parameters = space.parameters(self._stride * capacity)
        self._host = self._parameters.host.data
        self._keys = space.zeros(8 * math.prod(scores.shape))
        self._counts = space.zeros(8 * capacity)
        self.kept_rows = space.zeros(_KEPT_BYTES * capacity)
        self._source, self._rotation = "nms.cu", list[int]()
        if oriented:
            shapes = space.zeros(_GAUSSIAN_BYTES * MAX_CANDIDATES * capacity)
            self._source, self._rotation = "rotated_nms.cu", [oriented.address, shapes]
        host, self._selected = space.mapped(_SELECTED.itemsize * capacity)
        fields = (host.view(_SELECTED)[name] for name in _SELECTED.names or ())
        self._slots, self._in_use = list(zip(*fields, strict=True)), 0

    def set_params(self, criteria: Criteria, places: Sequence[tuple[Affine, Size]]) -> None:
        packed = b"".join([_packed_slot(criteria, *place, self._class_count) for place in places])
        self._host[:], self._in_use = packed.ljust(len(self._host), b"\0"), len(places)

    def run(self, count: int | None = None) -> None:
        capacity, rows, classes = self._scores.shape
        count = count or capacity
        inputs = self._parameters.address, self._stride, self._boxes.address, rows, classes
        shared = *inputs, self._keys, self._counts
        blocks = -(-count * rows * classes // GATHER_THREADS)
        gather = *shared, self._scores.address, count
        launch("nms.cu", "gather", self._stream, blocks, GATHER_THREADS, *gather)
        suppress = *shared, self._selected, self.kept_rows, *self._rotation
        launch(self._source, "suppress", self._stream, count, SUPPRESS_THREADS, *suppress)

    def read(self) -> list[Selected]:
        selected = []
        for counts, boxes, scores, classes in self._slots[: self._in_use]:
            count, candidates, invalid, _ = counts.tolist()
            arrays = boxes[:count].copy(), scores[:count].copy(), classes[:count].copy()
            selected.append(Selected(*arrays, candidates, invalid))
        return selected
