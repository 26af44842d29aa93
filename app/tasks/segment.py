"""Instance segmentation as in YOLO: each box weighs a few prototypes into its mask."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..core.geometry import Affine
from ..core.mask import Mask
from ..core.objects import Objects
from ..graph.spec import ModelSpec
from ..importers.faults import Misfit
from ..runtime.contract import MAX_DETECTIONS, BatchedStep, Nms, Selected, Stream, Tensor
from .contract import Raw, Task
from .detect.card import Boxes, with_labels
from .detect.head import add_outputs, corners_of, read_rows
from .detect.stage import Detector

MAX_PROTOTYPES = 256


def head(raw: Raw) -> ModelSpec:
    match [output for output in raw.outputs if len(output.shape) == 4]:
        case [prototypes] if prototypes.shape[0] == 1 and prototypes.shape[1] <= MAX_PROTOTYPES:
            depth = prototypes.shape[1]
        case _:
            raise Misfit(f"it lacks prototypes, as [1, k, h, w] with k up to {MAX_PROTOTYPES}")
    rows, spec = read_rows(raw, depth)
    add_outputs(raw, rows, corners_of(raw, rows))
    raw.graph.output("extras", [1, rows.length, depth], rows.extras)
    raw.graph.output("prototypes", prototypes.shape, prototypes.tensor)
    return replace(spec, kind="segments")


class Segmenter(Detector):
    def _postprocess(
        self, stream: Stream, tensors: dict[str, Tensor]
    ) -> tuple[Nms, Sequence[BatchedStep]]:
        nms, size = stream.nms(tensors["boxes"], tensors["scores"]), self._model.spec.size
        most = min(self._model.most_objects or MAX_DETECTIONS, MAX_DETECTIONS)
        inputs = tensors["boxes"], tensors["extras"], tensors["prototypes"]
        self._masks = stream.assemble_masks(nms, *inputs, size, most)
        _, _, rows, columns = tensors["prototypes"].shape
        self._to_input = Affine.scaling(size[0] / columns, size[1] / rows)
        return nms, [self._masks]

    def _read(self, slot: int, selected: Selected) -> tuple[Objects, int]:
        boxes, frame = selected.boxes[self._best].tolist(), self._frames[slot]
        patches, invalid = self._masks.read(slot, len(boxes))
        across, _, left, _, down, top = self._to_input.then(self._to_frames[slot])
        masks = tuple(
            Mask(
                grid,
                Affine(across, 0, left + x * across, 0, down, top + y * down),
                frame,
                tuple(box),
            )
            for (grid, x, y, _), box in zip(patches, boxes, strict=True)
        )
        # As in Ultralytics, an object whose mask is empty is none.
        shown = np.array([row for row, patch in enumerate(patches) if not patch.is_empty], np.intp)
        return self._objects(selected, masks=masks).only(shown), invalid


TASK = Task(
    name="segment",
    title="Masks",
    kind="segments",
    card=("task", "segment"),
    network=Boxes,
    complete=with_labels,
    head=head,
    stage=Segmenter,
    batches=True,
    tiles=True,
)
