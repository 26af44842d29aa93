"""Which of a TFLite network's layers must stay in FP32."""

from collections.abc import Sequence

from .constants import is_integer
from .subgraph import Operator

_CONVOLUTIONS = "CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV", "Convolution2DTransposeBias"
# After the last convolution, these show that a network decodes its own outputs.
_DECODING = "CAST", "EXP", "SLICE", "SPLIT", "SPLIT_V", "TOPK_V2", "TRANSPOSE", "UNPACK"


def full_precision_outputs(operators: Sequence[Operator]) -> set[int]:
    """The layers that FP16 would spoil, each by the number of its first output.

    They are those on integers, which FP16 holds only up to 2,048, and any box arithmetic.
    """
    convolved, tail, exact = set[int](), [], []
    for operator in reversed(operators):
        computed = [tensor for tensor in operator.inputs if tensor and not tensor.data.size]
        if operator.kind in _CONVOLUTIONS or any(t.number in convolved for t in operator.outputs):
            convolved.update(tensor.number for tensor in computed)
        else:
            tail.append(operator)
        if any(map(is_integer, (*computed, *operator.outputs))):
            exact.append(operator)
    if any(operator.kind in _DECODING for operator in tail):
        exact += tail
    return {operator.outputs[0].number for operator in exact}
