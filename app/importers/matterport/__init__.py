"""Matterport's Mask R-CNN, read from its Keras weights without TensorFlow.

Its boxes are fractions of the way from the first pixel to the last. Ours are the same, times that
distance: they name their first and last pixel.
"""

import math
from collections.abc import Sequence

from ...core.geometry import Size
from ...graph.conventions import STRIDES, Anchors, Conventions, Fitting, Pooling, Sieve, level_sizes
from ...graph.spec import ModelSpec
from .. import Request, rcnn
from ..contract import Imported, Locate
from ..faults import blaming
from ..rcnn.checkpoint import Checkpoint
from ..rcnn.networks import assemble
from .file import open_tensors
from .layers import Layers

_LIMIT, _SHORT_SIDE = (1024, 1024), 800
_MEAN = 123.7, 116.8, 103.9
_EPSILON = 1e-3
_DEPTH = 6000  # of all levels together
_MOST_GROWTH = 20  # it has no limit, but by then any box fills the input


def convert(locate: Locate, request: Request) -> Imported:
    path, limit = locate("weights"), request.size or _LIMIT
    options = rcnn.Options(*request.options)
    size, mean, std = rcnn.input_size(limit, 64), request.mean or _MEAN, request.std or (1, 1, 1)
    fitting = Fitting(limit, options.short_side or _SHORT_SIDE, centred=True, padding=(0, 0, 0))
    rules = _conventions(options, size, fitting)
    spec = ModelSpec(
        "mask-rcnn", size, 1, 0, letterbox=True, score=0.7, overlap=0.3, conventions=rules
    )
    with blaming(str(path)), open_tensors(path) as tensors:
        checkpoint = Checkpoint(path, tensors, "Matterport's Mask R-CNN on ResNet-50 or 101")
        epsilon = _EPSILON if options.epsilon is None else options.epsilon
        layers = Layers(checkpoint, epsilon)
        backbone = layers.backbone(mean, std, rcnn.anchor_shapes(options)[1])
        boxes, masks = layers.box_head(), layers.mask_head()
        checkpoint.finish()
        pixels = f"RGB from 0 to 255, less {list(mean)}"
        return assemble(backbone, boxes, masks, spec, pixels, epsilon)


outline = convert


def _conventions(options: rcnn.Options, size: Size, fitting: Fitting) -> Conventions:
    (sizes, ratios), levels = rcnn.anchor_shapes(options), level_sizes(size)
    anchors = tuple(_anchors(*level, ratios) for level in zip(sizes, levels, STRIDES, strict=True))
    proposals, detections = rcnn.counts(options)
    width, height = size[0] - 1, size[1] - 1
    scales = tuple(((x - 1) / width, (y - 1) / height) for x, y in levels[:-1])
    # Matterport rounds a box's level, where torchvision takes the floor.
    third_from = 224 * math.sqrt(width * height / math.prod(size) / 2)
    return Conventions(
        fitting,
        anchors,
        Sieve((sum(level.total for level in anchors),), _DEPTH, proposals, 0, _MOST_GROWTH),
        Sieve((proposals,), rcnn.CANDIDATES, detections, 0, _MOST_GROWTH),
        Pooling(tuple(levels[:-1]), scales, third_from, samples=1, corners=True),
        proposals_in_frame=False,
        whole_pixels=True,
    )


def _anchors(side: float, cells: Size, stride: int, ratios: Sequence[float]) -> Anchors:
    halves = [(side * math.sqrt(ratio) / 2, side / math.sqrt(ratio) / 2) for ratio in ratios]
    return Anchors(tuple((-x, -y, x - 1, y - 1) for x, y in halves), (stride, stride), cells)
