"""Dilated convolutions, which TensorFlow puts between SPACE_TO_BATCH_ND and BATCH_TO_SPACE_ND."""

from collections import Counter

from .constants import integers
from .subgraph import Dilation, Operator, Subgraph

_VALID = 1


def with_dilations(subgraph: Subgraph) -> Subgraph:
    """The subgraph with each such three as one convolution, so the batch axis keeps its meaning."""
    makers = {operator.outputs[0].number: operator for operator in subgraph.operators}
    read = [tensor for operator in subgraph.operators for tensor in operator.inputs if tensor]
    readers = Counter(tensor.number for tensor in (*read, *subgraph.outputs))

    def feeder(operator: Operator, *kinds: str) -> Operator | None:
        """The operator of those kinds that makes this one's input, if nothing else reads that."""
        source = operator.inputs[0]
        maker = makers.get(source.number) if source and readers[source.number] == 1 else None
        return maker if maker and maker.kind in kinds else None

    replaced: dict[int, Operator | None] = {}
    for last in subgraph.operators:
        if (
            last.kind == "BATCH_TO_SPACE_ND"
            and (middle := feeder(last, "CONV_2D", "DEPTHWISE_CONV_2D"))
            and (first := feeder(middle, "SPACE_TO_BATCH_ND"))
            and (whole := _joined(first, middle, last))
        ):
            replaced |= {id(first): None, id(middle): None, id(last): whole}
    operators = (replaced.get(id(operator), operator) for operator in subgraph.operators)
    return subgraph._replace(operators=tuple(filter(None, operators)))


def _joined(first: Operator, middle: Operator, last: Operator) -> Operator | None:
    if not all(tensor and tensor.data.size for tensor in (*first.inputs[1:], *last.inputs[1:])):
        return None
    block, pads, last_block, crops = map(integers, (*first.inputs[1:], *last.inputs[1:]))
    options = middle.options
    steps = (
        *(options.StrideH(), options.StrideW()),
        *(options.DilationHFactor(), options.DilationWFactor()),
    )
    if len(block) != 2 or block != last_block or set(steps) != {1} or options.Padding() != _VALID:
        return None
    top, bottom, left, right = (pad - crop for pad, crop in zip(pads, crops, strict=True))
    if min(top, bottom, left, right) < 0:
        return None
    return middle._replace(
        inputs=(first.inputs[0], *middle.inputs[1:]),
        outputs=last.outputs,
        dilation=Dilation((block[0], block[1]), (top, left, bottom, right)),
    )
