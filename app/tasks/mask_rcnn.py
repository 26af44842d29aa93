"""Mask R-CNN: three plain networks, joined by our own operations into a single graph."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np

from ..core.frame import Bytes, Floats
from ..core.geometry import Affine, Rect, Size
from ..core.mask import Mask
from ..core.objects import Objects
from ..core.schema import must
from ..core.settings import Settings
from ..graph.conventions import STRIDES
from ..importers import Request
from ..importers.contract import MAX_SIDE
from ..importers.rcnn import Options
from ..runtime.contract import Criteria, Slot, Steps, Stream, Window
from .cards import Mean, Network, Std
from .contract import Memory, Output, Task
from .runnable import Runnable

MAX_RATIOS = 16
_PROPOSAL_CRITERIA = Criteria(score=-1, overlap=0.7)


class MaskRcnn:
    suppresses, remembers = True, False

    def __init__(self, stream: Stream, model: Runnable) -> None:
        self.name, self.labels = model.name, model.labels
        self.criteria = model.criteria
        self._size, self._letterbox = model.spec.size, model.letterbox
        assert model.spec.conventions
        self._rules = rules = model.spec.conventions
        self._last_pixel = int(rules.whole_pixels)  # what a box's far edges fall short by

        backbone = stream.network(model.network)
        pyramid = backbone.tensors["pyramid"]
        normalisation = model.normalisation._replace(padding=rules.fitting.padding)
        self._warp = stream.warp(backbone.tensors["image"], normalisation)
        anchors = stream.regions(np.concatenate([level.boxes() for level in rules.anchors]))
        rated = backbone.tensors["scores"], backbone.tensors["deltas"]
        self._propose = stream.decode_nms(anchors, *rated, rules.proposals)

        proposals = self._propose.regions
        box_head = stream.head(model.network / "boxes", proposals)
        box_crops = stream.roi_align(pyramid, proposals, box_head.tensors["crops"], rules.pooling)
        rated = box_head.tensors["scores"], box_head.tensors["deltas"]
        self._detect = stream.decode_nms(proposals, *rated, rules.detections)

        found = self._detect.regions
        mask_head = stream.head(model.network / "masks", found)
        mask_crops = stream.roi_align(pyramid, found, mask_head.tensors["crops"], rules.pooling)
        self._gather_masks = stream.gather_masks(mask_head.tensors["masks"], found)

        self._graph = stream.capture(
            {
                "preprocess": self._warp,
                "backbone": backbone,
                "proposals": self._propose,
                "boxes": Steps((box_crops, box_head, self._detect)),
                "masks": Steps((mask_crops, mask_head, self._gather_masks)),
            }
        )

    def submit(self, slots: Sequence[Slot], criteria: Criteria, memory: Memory) -> None:
        fitting, self._frame = self._rules.fitting, slots[0].region.size
        fitted = fitting.place(self._frame, self._size)
        self._place = place = fitted if self._letterbox else Rect(0, 0, *fitting.limit)
        self._warp.set_params(slots, [place.onto(self._frame)])
        reach = place if self._rules.proposals_in_frame else Rect(0, 0, *self._size)
        self._propose.set_params(_PROPOSAL_CRITERIA, self._window(reach))
        self._detect.set_params(criteria.with_the_weak, self._window(place))
        self._graph.launch()

    def collect(self) -> Output:
        seconds, selected = self._graph.wait(), self._detect.read()
        grids, invalid_masks = self._gather_masks.read(len(selected.scores))
        invalid = self._propose.read().invalid + selected.invalid + invalid_masks
        boxes = self._in_frame(selected.boxes)
        found = Objects(
            model=self.name,
            labels=self.labels,
            boxes=boxes,
            scores=selected.scores,
            classes=selected.classes,
            masks=_pasted(grids, boxes, self._frame, self._rules.whole_pixels),
        )
        return Output([found], [invalid], seconds)

    def _window(self, rect: Rect) -> Window:
        left, top, width, height = rect
        return left, top, left + width - self._last_pixel, top + height - self._last_pixel

    def _in_frame(self, boxes: Floats) -> Floats:
        (left, top, *sides), last = self._place, self._last_pixel
        scale = np.subtract(self._frame, last) / np.maximum(np.subtract(sides, last), 1)
        scaled = (boxes - (left, top) * 2) * np.tile(scale, 2) + (0, 0, last, last)
        return np.asarray(np.rint(scaled) if last else scaled, np.float32)


def _pasted(grids: Bytes, boxes: Floats, frame: Size, whole_pixels: bool) -> tuple[Mask, ...]:
    """Place each mask grid over its box in the frame, fading into a border of zeros."""
    side, bordered = grids.shape[1], np.pad(grids, ((0, 0), (1, 1), (1, 1)))
    cells = (boxes[:, 2:] - boxes[:, :2]) / side
    starts, ends = boxes[:, :2] - cells, boxes[:, 2:] + cells
    if not whole_pixels:  # they become so here, as in torchvision
        starts, ends = np.trunc(starts), np.trunc(ends) + 1
    places = np.hstack([(ends - starts) / (side + 2), starts]).tolist()
    return tuple(
        Mask(grid, Affine.scaling(*place), frame)
        for grid, place in zip(bordered, places, strict=True)
    )


_SIZES = must(
    f"be five, one a level, from 1 to {MAX_SIDE}",
    lambda sizes: len(sizes) in (0, len(STRIDES)) and all(1 <= n <= MAX_SIDE for n in sizes),
)
_RATIOS = must(
    f"be {MAX_RATIOS} at most, from 0.01 to 100",
    lambda ratios: len(ratios) <= MAX_RATIOS and all(0.01 <= n <= 100 for n in ratios),
)
_SIDE = must(f"be a number of pixels, up to {MAX_SIDE}", lambda side: 0 <= side <= MAX_SIDE)
_EPSILON = must("be from 0 to 1, such as 1e-5", lambda epsilon: 0 <= epsilon <= 1)
_LEVELS = must("be three numbers, none negative", lambda mean: min(mean, default=0) >= 0)


class Training(Network):
    """What a checkpoint does not say of how it was trained."""

    anchor_sizes: Annotated[list[float], _SIZES] = []
    anchor_ratios: Annotated[list[float], _RATIOS] = []
    short_side: Annotated[int, _SIDE] = 0
    mean: Annotated[Mean, _LEVELS] = []
    std: Std = []
    epsilon: Annotated[float, _EPSILON] | None = None

    def request(self) -> Request:
        options = Options(
            anchor_sizes=tuple(self.anchor_sizes),
            anchor_ratios=tuple(self.anchor_ratios),
            short_side=self.short_side,
            epsilon=self.epsilon,
        )
        return Request(mean=tuple(self.mean), std=tuple(self.std), options=options)


def _with_counts(request: Request, settings: Settings, _: object) -> Request:
    """The heads have a row for each proposal or object."""
    options = Options(*request.options)
    counted = options._replace(proposals=settings.proposals or 0, objects=settings.count or 0)
    return request._replace(options=counted)


TASK = Task(
    name="mask-rcnn",
    title="Masks",
    kind="mask-rcnn",
    network=Training,
    complete=_with_counts,
    head=None,
    stage=MaskRcnn,
    importers=("torchvision", "matterport"),
)
