"""The operators that slide a window over a picture."""

import struct
from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from ...graph.padding import same_pads
from .file import Damaged
from .network import NCHW, Layer, Value

_SAME = 0
_SAME_IN_C = 1  # TfLitePadding, which a custom operator's raw parameters use
MAX_WINDOW = 4096


def _pads(layer: Layer, windows: Sequence[int], strides: Sequence[int]) -> list[int]:
    if not all(0 < number <= MAX_WINDOW for number in (*windows, *strides)):
        raise Damaged(f"its window is {list(windows)}, with strides of {list(strides)}")
    same = layer.options.Padding() == _SAME
    return same_pads(layer.input().shape[1:3], windows, strides) if same else [0] * 4


def _convolve(layer: Layer, kernel: NDArray[Any], groups: int) -> Value:
    options, source = layer.options, layer.picture()
    if kernel.shape[1] * groups != layer.input().shape[3] or len(kernel) % groups:
        raise Damaged(f"its kernel does not fit {layer.input().shape[3]} channels")
    strides = options.StrideH(), options.StrideW()
    dilations = options.DilationHFactor(), options.DilationWFactor()
    windows = [
        (side - 1) * step + 1 for side, step in zip(kernel.shape[2:], dilations, strict=True)
    ]
    # A PAD before a convolution is free as the convolution's own.
    source, before = layer.net.padded.get(source, (source, [0] * 4))
    tensor = layer.graph.node(
        "Conv",
        *(source, layer.graph.constant(kernel), layer.bias(2, len(kernel))),
        kernel_shape=kernel.shape[2:],
        strides=strides,
        dilations=dilations,
        pads=[sum(pair) for pair in zip(before, _pads(layer, windows, strides), strict=True)],
        group=groups,
    )
    return layer.activated(tensor, nchw=True)


def conv_2d(layer: Layer) -> Value:
    kernel = layer.constant(1).transpose(NCHW)
    return _convolve(layer, kernel, groups=layer.input().shape[3] // kernel.shape[1])


def depthwise_conv_2d(layer: Layer) -> Value:
    return _convolve(layer, layer.constant(1).transpose(3, 0, 1, 2), layer.input().shape[3])


def _transposed(layer: Layer, source: int, bias: int, strides: Sequence[int], same: bool) -> str:
    """The gradient of a convolution from the output to the input, so it has that one's pads."""
    kernel, picture = layer.constant(1).transpose(3, 0, 1, 2), layer.picture(source)
    if len(kernel) != layer.input(source).shape[3] or min(strides) < 1:
        raise Damaged("its kernel or strides do not fit its input")
    given, wanted, windows = (
        layer.input(source).shape[1:3],
        layer.output.shape[1:3],
        kernel.shape[2:],
    )
    befores = same_pads(wanted, windows, strides)[:2] if same else [0, 0]
    spares = [
        (given[axis] - 1) * strides[axis] + windows[axis] - befores[axis] - wanted[axis]
        for axis in (0, 1)
    ]
    return layer.graph.node(
        "ConvTranspose",
        *(picture, layer.graph.constant(kernel), layer.bias(bias, kernel.shape[1])),
        kernel_shape=windows,
        strides=strides,
        pads=[*befores, *(max(spare, 0) for spare in spares)],
        output_padding=[max(-spare, 0) for spare in spares],
    )


def transpose_conv(layer: Layer) -> Value:
    options = layer.options
    strides, same = (options.StrideH(), options.StrideW()), options.Padding() == _SAME
    return layer.activated(_transposed(layer, 2, 3, strides, same), nchw=True)


def mediapipe_transpose_conv(layer: Layer) -> Value:
    padding, across, down = struct.unpack_from("<3i", layer.options)
    return Value(_transposed(layer, 0, 2, (down, across), padding == _SAME_IN_C), is_nchw=True)


def pool(operator: str, layer: Layer) -> Value:
    options = layer.options
    windows = options.FilterHeight(), options.FilterWidth()
    strides = options.StrideH(), options.StrideW()
    source, pads = layer.picture(), _pads(layer, windows, strides)
    tensor = layer.graph.node(operator, source, kernel_shape=windows, strides=strides, pads=pads)
    return layer.activated(tensor, nchw=True)
