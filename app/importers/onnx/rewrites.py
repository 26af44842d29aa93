"""The operators that cannot simply be copied into opset 17, which is the last of TensorRT 8.5.

Either their meaning has changed between opsets, or that release lacks them.
"""

import math
from collections.abc import Callable

from ...graph.padding import same_pads
from ..faults import Unsupported
from .layer import OnnxLayer

_REDUCTIONS = "L1 L2 LogSum LogSumExp Max Mean Min Prod Sum SumSquare"


def _reshape(layer: OnnxLayer) -> list[str]:
    """Reshape without a needless `allowzero`, which exporters set and TensorRT 8.5 lacks."""
    return layer.restated(**({"allowzero": None} if layer.constant("shape").all() else {}))


def _reduce(layer: OnnxLayer) -> list[str]:
    if layer.constant("axes", ()).size:
        return layer.restated(noop_with_empty_axes=None)
    is_plain = layer.kind.removeprefix("Reduce") in ("Max", "Mean", "Min", "Prod", "Sum")
    is_idle = layer.arguments.get("noop_with_empty_axes") and is_plain
    return [layer.first] if is_idle else layer.restated(axes=None)


def _split(layer: OnnxLayer) -> list[str]:
    if "num_outputs" not in layer.arguments:
        return layer.restated()
    side, parts = layer.shape[layer.arguments.get("axis", 0)], len(layer.source.outputs)
    most = math.ceil(side / parts)
    lengths = [most] * (parts - 1)
    return layer.restated(num_outputs=None, split=[*lengths, side - sum(lengths)])


def _top(layer: OnnxLayer) -> list[str]:
    return layer.restated(k=None, K=layer.constant("K", layer.arguments.get("k")).reshape(1))


def _softmax(layer: OnnxLayer) -> list[str]:
    if layer.opset >= 13:
        return layer.restated()
    # Before opset 13 it ran over all the axes from `axis` on.
    graph, shape, axis = layer.graph, layer.shape, layer.arguments.get("axis", 1)
    if math.prod(shape[axis:]) == shape[axis]:
        return layer.restated(axis=axis)
    rows = graph.node("Flatten", layer.first, axis=axis)
    return [graph.reshape(graph.node(layer.kind, rows, axis=1), shape)]


def _pad(layer: OnnxLayer) -> list[str]:
    if layer.arguments.get("mode") == "wrap":
        raise Unsupported("that wraps")
    value = layer.arguments.get("constant_value", layer.arguments.get("value"))
    return layer.restated(value=None, constant_value=value)


def _window(layer: OnnxLayer) -> list[str]:
    """Convolutions and pools, with their padding spelt out."""
    given, sides = layer.arguments, layer.shape[2:]
    ones = [1] * len(sides)
    dilations = given.get("dilations", ones)
    changes = {"auto_pad": None} | ({"dilations": None} if dilations == ones else {})
    if not (mode := given.get("auto_pad", "")).startswith("SAME"):
        return layer.restated(**changes)
    kernel = given.get("kernel_shape") or layer.graph.shape(given["W"])[2:]
    windows = [(k - 1) * d + 1 for k, d in zip(kernel, dilations, strict=True)]
    pads = same_pads(sides, windows, given.get("strides", ones))
    if mode == "SAME_LOWER":
        pads = pads[len(sides) :] + pads[: len(sides)]
    return layer.restated(pads=pads, **changes)


def _resize(layer: OnnxLayer) -> list[str]:
    given = layer.arguments
    mode = given.get("coordinate_transformation_mode")
    if mode in ("tf_crop_and_resize", "half_pixel_symmetric"):
        raise Unsupported(f"with {mode}")
    if layer.opset < 11:
        given.update(coordinate_transformation_mode="asymmetric", nearest_mode="floor")
    empty = [name for name in ("scales", "sizes") if not layer.constant(name, ()).size]
    return layer.restated("Resize", **dict.fromkeys(["roi", *empty]))


def _layer_norm(layer: OnnxLayer) -> list[str]:
    """Layer normalisation, spelt out for TensorRT 8.5, and in FP32 since squares would overflow."""
    graph, given = layer.graph, layer.arguments
    axes = list(range(len(layer.shape))[given.get("axis", -1) :])
    with graph.layer(layer.name, full_precision=True):
        centred = graph.node("Sub", layer.first, graph.node("ReduceMean", layer.first, axes=axes))
        variance = graph.node("ReduceMean", graph.node("Mul", centred, centred), axes=axes)
        spread = graph.node("Sqrt", graph.plus(variance, given.get("epsilon", 1e-5)))
        scaled = graph.node("Mul", graph.node("Div", centred, spread), given["Scale"])
        return [graph.node("Add", scaled, given["B"]) if "B" in given else scaled]


def _gated(layer: OnnxLayer) -> list[str]:
    """Activations that are newer than TensorRT 8.5, each its input times a gate."""
    graph, x = layer.graph, layer.first
    if layer.kind == "Mish":
        gate = graph.node("Tanh", graph.node("Softplus", x))
    elif layer.kind == "HardSwish":
        gate = graph.node("HardSigmoid", x, alpha=1 / 6, beta=0.5)
    elif layer.kind == "Swish":
        gate = graph.node("Sigmoid", graph.times(x, layer.arguments.get("alpha", 1)))
    elif layer.arguments.get("approximate", "none") == "none":
        gate = graph.times(graph.plus(graph.node("Erf", graph.times(x, 0.5**0.5)), 1), 0.5)
    else:
        cube = graph.times(graph.node("Mul", x, graph.node("Mul", x, x)), 0.044715)
        steep = graph.node("Tanh", graph.times(graph.node("Add", x, cube), (2 / math.pi) ** 0.5))
        gate = graph.times(graph.plus(steep, 1), 0.5)
    return [graph.node("Mul", x, gate)]


def _scatter(layer: OnnxLayer) -> list[str]:
    if (reduction := layer.arguments.get("reduction", "none")) in ("max", "min"):
        raise Unsupported(f"by {reduction}")
    return layer.restated(reduction=None if reduction == "none" else reduction)


def _grid_sample(layer: OnnxLayer) -> list[str]:
    if len(layer.shape) != 4:
        raise Unsupported(f"in {len(layer.shape) - 2} dimensions")
    mode = layer.arguments.get("mode", "linear")
    return layer.restated(mode={"linear": "bilinear", "cubic": "bicubic"}.get(mode, mode))


def _roi_align(layer: OnnxLayer) -> list[str]:
    earlier = {"coordinate_transformation_mode": "output_half_pixel"}
    return layer.restated(**(earlier if layer.opset < 16 else {}))


def _where(layer: OnnxLayer) -> list[str]:
    """Drop PyTorch's guard of attention against rows that are wholly masked, which no picture has.

    It would keep TensorRT from fusing the attention, and hide an overflow.
    """
    condition, _, chances = layer.operands
    test, source = (layer.graph.makers.get(name) for name in (condition, chances))
    is_guard = test and test.op_type == "IsNaN" and test.input[0] == chances
    return [chances] if is_guard and source and source.op_type == "Softmax" else layer.restated()


REWRITES: dict[str, Callable[[OnnxLayer], list[str]]] = {
    **{f"Reduce{kind}": _reduce for kind in _REDUCTIONS.split()},
    **dict.fromkeys(("Conv", "MaxPool", "AveragePool"), _window),
    **dict.fromkeys(("Mish", "HardSwish", "Swish", "Gelu"), _gated),
    **dict.fromkeys(("Softmax", "LogSoftmax", "Hardmax"), _softmax),
    **dict.fromkeys(("Resize", "Upsample"), _resize),
    **dict.fromkeys(("ScatterND", "ScatterElements"), _scatter),
    "GridSample": _grid_sample,
    "LayerNormalization": _layer_norm,
    "Pad": _pad,
    "Reshape": _reshape,
    "RoiAlign": _roi_align,
    "Scatter": lambda layer: layer.restated("ScatterElements"),
    "Split": _split,
    "TopK": _top,
    "Where": _where,
}
