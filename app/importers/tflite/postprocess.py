"""TFLite_Detection_PostProcess: its box arithmetic goes into the graph, its options to our NMS."""

from dataclasses import replace

from flatbuffers import flexbuffers

from ...graph.spec import ModelSpec
from ..box_coder import decode_ssd
from ..contract import Output
from ..faults import Damaged
from .network import Layer

POSTPROCESS = "TFLite_Detection_PostProcess"
_MAX_OPTIONS = 32


def _options(content: bytes) -> dict[str, float]:
    """The operator's numeric options.

    Nothing else is read, since a flexbuffer's containers can be made to hold themselves.
    """
    root = flexbuffers.GetRoot(content)
    if not root.IsMap or len(entries := root.AsMap) > _MAX_OPTIONS:
        raise Damaged("its options cannot be read")
    pairs = ((entries.Keys[index].AsKey, entries[index]) for index in range(len(entries)))
    return {key: value.AsFloat for key, value in pairs if value.IsNumeric or value.IsBool}


def decode(layer: Layer, spec: ModelSpec) -> ModelSpec:
    net, options = layer.net, _options(layer.options)
    codes, scores = (
        Output(net.laid_out(tensor, nchw=False), tensor.shape)
        for tensor in (layer.input(0), layer.input(1))
    )
    anchors, classes = layer.constant(2), int(options["num_classes"])
    fits = codes.shape[:2] == scores.shape[:2] == (1, len(anchors)) and anchors.shape[1:] == (4,)
    if not fits or codes.shape[2] < 4 or classes < 1 or scores.shape[2] - classes not in (0, 1):
        raise Damaged("its boxes, scores and anchors do not fit each other")
    scales = [options[f"{name}_scale"] for name in "yxhw"]
    overlap, count = options["nms_iou_threshold"], int(options["max_detections"])
    if not (min(scales) > 0 and 0 <= overlap <= 1 and count > 0):
        raise Damaged("its options are out of range")
    decode_ssd(layer.graph, codes, scores, anchors, scales, classes, spec.size)
    return replace(
        spec,
        kind="boxes",
        class_count=classes,
        overlap=round(overlap, 6),
        count=count,
        # Its fast mode lets each anchor stand for its best class, against all classes.
        by_class=bool(options.get("use_regular_nms")),
    )
