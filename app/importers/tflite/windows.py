"""The operators that slide a window over a picture."""

import struct
from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from ...graph.padding import same_pads
from .. import nhwc
from ..faults import Damaged
from ..nhwc import NCHW, Sliding, Value
from .network import Layer

_SAME = 0
_SAME_IN_C = 1  # TfLitePadding, which a custom operator's raw parameters use


def _sliding(layer: Layer) -> Sliding:
    options = layer.options
    strides = options.StrideH(), options.StrideW()
    return Sliding(layer.input().shape, strides, same=options.Padding() == _SAME)


def _convolve(layer: Layer, kernel: NDArray[Any]) -> Value:
    options, source, bias = layer.options, layer.picture(), layer.bias(2, len(kernel))
    dilations = options.DilationHFactor(), options.DilationWFactor()
    # A PAD before a convolution is free as the convolution's own.
    source, before = layer.net.padded.get(source, (source, [0] * 4))
    if layer.dilation:
        dilations = layer.dilation.factors
        before = [sum(pair) for pair in zip(before, layer.dilation.pads, strict=True)]
    sliding = _sliding(layer)._replace(dilations=dilations)
    tensor = nhwc.convolve(layer.graph, source, kernel, sliding, bias, more_pads=before)
    return layer.activated(tensor, nchw=True)


def conv_2d(layer: Layer) -> Value:
    return _convolve(layer, layer.constant(1).transpose(NCHW))


def depthwise_conv_2d(layer: Layer) -> Value:
    return _convolve(layer, layer.constant(1).transpose(3, 0, 1, 2))


def _transposed(layer: Layer, source: int, bias: int, strides: Sequence[int], same: bool) -> str:
    """Add a transposed convolution.

    It is the gradient of a convolution from the output to the input, so it has that one's pads.
    """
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
    window = layer.options.FilterHeight(), layer.options.FilterWidth()
    tensor = nhwc.pool(layer.graph, operator, layer.picture(), window, _sliding(layer))
    return layer.activated(tensor, nchw=True)
