"""TFLite files. Every network becomes FP32 and NCHW, however it is stored."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import onnx

from ...errors import ViewfinderError
from ...graph.builder import GraphBuilder
from ...graph.description import Description
from .. import Request, heads
from ..contract import MAX_SIDE, Imported, LayerSummary, Locate
from .constants import TYPES, is_quantised, quantised_range
from .file import Damaged, Operator, Subgraph, Tensor, blaming, packed_labels, read_subgraph
from .network import Layer, Network, Unsupported, Value
from .operators import OPERATORS
from .postprocess import POSTPROCESS, decode

_LAYERS_NAMED = 3


def convert(locate: Locate, request: Request) -> Imported:
    path = locate("weights")
    subgraph = read_subgraph(path)
    net = Network(GraphBuilder(path.stem), request.batch)
    with blaming(str(path)):
        description = _add_input(path, net, subgraph, request)
        operators = net.without_restatements(subgraph.operators)
    layers = _add_layers(path, net, operators)
    with blaming(str(path)):
        description = _add_outputs(path, net, subgraph, request, description)
    net.graph.finish(description.to_text())
    try:  # so the sizes that the file declares, and that were held to our limits, are the true ones
        onnx.shape_inference.infer_shapes(net.graph.model, check_type=True, strict_mode=True)
    except onnx.shape_inference.InferenceError as error:
        cause = str(error).partition("\n")[0][:300]
        raise ViewfinderError(
            f"{path} has layers that do not fit ({cause}). Export it again."
        ) from None
    return Imported(net.graph.model, description, layers)


outline = convert  # the weights are in the same file


def _add_input(path: Path, net: Network, subgraph: Subgraph, request: Request) -> Description:
    shapes = [list(tensor.shape) for tensor in subgraph.inputs]
    if len(shapes) != 1 or len(shapes[0]) != 4 or shapes[0][::3] != [1, 3]:
        raise ViewfinderError(f"{path} takes {shapes}. Bring a model of one [1, h, w, 3] picture.")
    [image] = subgraph.inputs
    size = image.shape[2], image.shape[1]
    if max(size) > MAX_SIDE:
        raise Damaged(f"its input is {size[0]} x {size[1]}, and the limit of a side is {MAX_SIDE}")
    if request.size not in (None, size):
        raise ViewfinderError(f"size: {path.name} is fixed at {size[0]}x{size[1]}. Leave size out.")
    net.values[image.number] = Value(net.graph.input("image", net.shape(image, nchw=True)), True)
    # A quantised input takes the pixels as they are. TensorFlow's detectors take -1 to 1.
    unquantised = (-1, 1) if image.type.startswith("FLOAT") else (0, 255)
    low, high = request.range or (quantised_range(image) if is_quantised(image) else unquantised)
    return Description("raw", size, scale=(high - low) / 255, shift=low, batch=request.batch)


def _add_layers(path: Path, net: Network, operators: list[Operator]) -> list[LayerSummary]:
    layers, unsupported = list[LayerSummary](), defaultdict[str, list[str]](list)
    for operator in operators:
        if operator.kind == POSTPROCESS:
            continue
        output = operator.outputs[0]
        with blaming(f"{path}, layer {output.name!r} ({operator.kind})"):
            try:
                _add_layer(net, operator)
            except Unsupported as form:
                unsupported[f"{operator.kind} {form}".strip()].append(output.name)
                for tensor in operator.outputs:  # a stand-in, so that the rest is checked too
                    net.values[tensor.number] = Value("image", len(tensor.shape) == 4)
        name = f"{len(layers)}_{operator.kind.lower()}"
        layers.append(LayerSummary(name, output.shape[1:], net.parameters_of(operator)))
    if unsupported:
        listed = "; ".join(f"{kind} in {_some(names)}" for kind, names in unsupported.items())
        raise ViewfinderError(
            f"{path} has unsupported operators: {listed}. "
            "To add one, write a function for the table in viewfinder.importers.tflite.operators."
        )
    return layers


def _some(names: list[str]) -> str:
    more = len(names) - _LAYERS_NAMED
    return ", ".join(map(repr, names[:_LAYERS_NAMED])) + (f" and {more} more" if more > 0 else "")


def _add_layer(net: Network, operator: Operator) -> None:
    layer, output = Layer(net, operator), operator.outputs[0]
    if operator.kind not in OPERATORS:
        raise Unsupported
    for tensor in filter(None, operator.inputs):
        if tensor.type not in TYPES:
            raise Unsupported(f"on {tensor.type}")
    if output.number in net.values or net.is_constant(output):
        raise Damaged("its output has been made before, as in a cycle")
    with net.graph.layer(output.name):
        net.values[output.number] = value = OPERATORS[operator.kind](layer)
    net.graph.expect(value.tensor, net.shape(output, value.is_nchw))


def _add_outputs(
    path: Path, net: Network, subgraph: Subgraph, request: Request, description: Description
) -> Description:
    def output(tensor: Tensor) -> heads.Output:
        nchw = len(tensor.shape) == 4
        return heads.Output(net.laid_out(tensor, nchw), tuple(net.shape(tensor, nchw)))

    try:
        with net.graph.layer("decode", full_precision=True):
            for operator in subgraph.operators:
                if operator.kind == POSTPROCESS:
                    description = decode(Layer(net, operator), description)
                    return replace(description, labels=packed_labels(path))
            if not subgraph.outputs:
                raise Damaged("it has no outputs")
            outputs = [output(tensor) for tensor in subgraph.outputs]
            return heads.by_request(net.graph, outputs, request, description)
    except (heads.Misfit, Unsupported) as error:
        raise ViewfinderError(f"{path} does not fit its card: {error}. Check both.") from None
