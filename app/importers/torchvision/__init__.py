"""torchvision's Mask R-CNN on ResNet and FPN, read from its checkpoint without PyTorch."""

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
from .layers import Layers, current_name, likeliest_epsilon

_LIMIT = 1333, 800
_MEAN, _STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_DEPTH = 1000  # of each level
_MOST_GROWTH = math.log(1000 / 16)


def convert(locate: Locate, request: Request) -> Imported:
    path, limit = locate("weights"), request.size or _LIMIT
    options = rcnn.Options(*request.options)
    size, mean, std = rcnn.input_size(limit, 32), request.mean or _MEAN, request.std or _STD
    red, green, blue = (255 * level for level in mean)  # it pads after normalising, with zeros
    fitting = Fitting(limit, options.short_side, centred=False, padding=(red, green, blue))
    rules = _conventions(options, size, fitting)
    spec = ModelSpec(
        "mask-rcnn", size, 1 / 255, 0, letterbox=True, score=0.5, overlap=0.5, conventions=rules
    )
    with blaming(str(path)), open_tensors(path) as tensors:
        renamed = {current_name(name): stored for name, stored in tensors.items()}
        checkpoint = Checkpoint(path, renamed, "torchvision's maskrcnn_resnet50_fpn")
        epsilon = likeliest_epsilon(checkpoint) if options.epsilon is None else options.epsilon
        layers = Layers(checkpoint, epsilon)
        backbone = layers.backbone(mean, std, rcnn.anchor_shapes(options)[1])
        boxes, masks = layers.box_head(), layers.mask_head()
        checkpoint.finish()
        pixels = f"RGB from 0 to 1, less {list(mean)}, over {list(std)}"
        return assemble(backbone, boxes, masks, spec, pixels, epsilon)


outline = convert


def _conventions(options: rcnn.Options, size: Size, fitting: Fitting) -> Conventions:
    (sizes, ratios), levels = rcnn.anchor_shapes(options), level_sizes(size)
    anchors = tuple(_anchors(*level, ratios, size) for level in zip(sizes, levels, strict=True))
    proposals, detections = rcnn.counts(options)
    scales = tuple((1 / stride, 1 / stride) for stride in STRIDES[:-1])
    return Conventions(
        fitting,
        anchors,
        Sieve(tuple(level.total for level in anchors), _DEPTH, proposals, 1e-3, _MOST_GROWTH),
        Sieve((proposals,), rcnn.CANDIDATES, detections, 1e-2, _MOST_GROWTH),
        Pooling(tuple(levels[:-1]), scales, third_from=224 * 2**-1e-6, samples=2, corners=False),
        proposals_in_frame=True,
        whole_pixels=False,
    )


def _anchors(side: float, cells: Size, ratios: Sequence[float], size: Size) -> Anchors:
    halves = [(round(side / math.sqrt(r) / 2), round(side * math.sqrt(r) / 2)) for r in ratios]
    # So the coarsest level of 800 lines has a step of 61, not 64.
    step = size[0] // cells[0], size[1] // cells[1]
    return Anchors(tuple((-x, -y, x, y) for x, y in halves), step, cells)
