"""Oriented boxes, as from YOLO's obb models."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..core.boxes import FROM_CENTRED
from ..core.objects import Objects
from ..graph.spec import ModelSpec
from ..runtime.contract import BatchedStep, Nms, Selected, Stream, Tensor
from .contract import Raw, Task
from .detect.card import Boxes, with_labels
from .detect.head import add_outputs, pixels_per_unit, read_rows
from .detect.stage import Detector

# In halves of a box's own width and height, in Ultralytics' order.
_CORNERS = np.array([1 + 1j, 1 - 1j, -1 - 1j, -1 + 1j], np.complex64) / 2


def head(raw: Raw) -> ModelSpec:
    """A box is a centre and sides in every layout, and its extra number is its angle."""
    graph, (rows, spec) = raw.graph, read_rows(raw, extras=1)
    boxes = graph.times(rows.boxes, [[pixels_per_unit(raw, rows) * 2]])
    centre, sides = graph.split(boxes, 2, 2, 2)
    cos, sin = (graph.node("Abs", graph.node(name, rows.extras)) for name in ("Cos", "Sin"))
    swapped = graph.concat(graph.split(sides, 2, 1, 1)[::-1], axis=2)
    reach = graph.node("Add", graph.node("Mul", sides, cos), graph.node("Mul", swapped, sin))
    bounds = graph.concat([centre, reach], axis=2)
    add_outputs(raw, rows, graph.node("MatMul", bounds, graph.constant(FROM_CENTRED)))
    graph.output("extras", [1, rows.length, 5], graph.concat([boxes, rows.extras], axis=2))
    return replace(spec, kind="oriented")


class OrientedDetector(Detector):
    def _postprocess(
        self, stream: Stream, tensors: dict[str, Tensor]
    ) -> tuple[Nms, Sequence[BatchedStep]]:
        nms = stream.rotated_nms(tensors["boxes"], tensors["scores"], tensors["extras"])
        self._extras = stream.gather_rows(nms, tensors["extras"])
        return nms, [self._extras]

    def _read(self, slot: int, selected: Selected) -> tuple[Objects, int]:
        count, to_frame = len(selected.scores[self._best]), self._to_frames[slot]
        x, y, width, height, angle = self._extras.read(slot, count).T[..., None]
        turned = (width * _CORNERS.real + 1j * height * _CORNERS.imag) * np.exp(1j * angle)
        corners = np.stack(to_frame(x + turned.real, y + turned.imag), axis=-1, dtype=np.float32)
        bounds = np.concatenate([corners.min(axis=1), corners.max(axis=1)], axis=1)
        return self._objects(selected, boxes=bounds, corners=corners), 0


TASK = Task(
    name="obb",
    title="Boxes",
    kind="oriented",
    card=("task", "obb"),
    network=Boxes,
    complete=with_labels,
    head=head,
    stage=OrientedDetector,
    batches=True,
    tiles=True,
)
