"""TFLite files. Every network becomes FP32 and NCHW, however it is stored."""

from dataclasses import replace
from pathlib import Path

import onnx

from ...core.errors import ViewfinderError
from ...core.registry import plugin_layers
from ...graph.builder import GraphBuilder
from ...graph.spec import ModelSpec
from .. import Request
from ..contract import Imported, LayerSummary, Locate, ModelSummary, Output, signature
from ..faults import Damaged, Misfit, Unsupported, UnsupportedOperators, blaming
from ..metadata import read_metadata
from ..nhwc import Value
from ..notes import Notes
from ..picture import add_input, add_raw_outputs, input_size, pixels_in_words, with_usual_pixels
from .constants import TYPES, is_quantised, quantised_range
from .file import Operator, Subgraph, Tensor, packed_labels, packed_metadata, read_subgraph
from .network import Layer, Network
from .operators import OPERATORS, custom
from .postprocess import POSTPROCESS, decode
from .precision import full_precision_outputs


def convert(locate: Locate, request: Request) -> Imported:
    path = locate("weights")
    subgraph = read_subgraph(path)
    net = Network(GraphBuilder(path.stem), request.batch)
    with blaming(str(path)):
        notes = read_metadata(packed_metadata(path))._replace(has_either_unit=True)
        if notes.maker and notes.task in ("detect", "classify"):
            request = request._replace(usual_range=(0, 1))
        else:  # the keypoints and masks of such a file have not been held to their maker's
            notes = Notes()
        request, spec = _add_input(path, net, subgraph, request)
        operators = net.without_restatements(subgraph.operators)
    inputs, outputs = (
        tuple(signature(tensor.name, tensor.type.lower(), tensor.shape) for tensor in tensors)
        for tensors in (subgraph.inputs, subgraph.outputs)
    )
    summary = ModelSummary(
        _add_layers(path, net, operators), inputs, outputs, pixels_in_words(request)
    )
    if any(layer.refusal is not None for layer in summary.layers):
        raise UnsupportedOperators(path, summary)
    with blaming(str(path)):
        spec, raw = _add_outputs(path, net, subgraph, spec)
    net.graph.finish(spec.to_text())
    try:  # so the sizes that the file declares, and that were held to our limits, are the true ones
        onnx.shape_inference.infer_shapes(net.graph.model, check_type=True, strict_mode=True)
    except onnx.shape_inference.InferenceError as error:
        cause = str(error).partition("\n")[0][:300]
        raise ViewfinderError(
            f"{path} has layers that do not fit ({cause}). Export it again."
        ) from None
    spec = replace(spec, labels="\n".join(notes.labels) or packed_labels(path))
    return Imported(net.graph.model, spec, summary, raw, notes)


outline = convert  # the weights are in the same file


def _add_input(
    path: Path, net: Network, subgraph: Subgraph, request: Request
) -> tuple[Request, ModelSpec]:
    shapes = [list(tensor.shape) for tensor in subgraph.inputs]
    if len(shapes) != 1 or len(shapes[0]) != 4 or shapes[0][0] != 1 or 3 not in shapes[0][1::2]:
        raise ViewfinderError(
            f"{path} takes {shapes}. Bring a model of one picture, [1, h, w, 3] or [1, 3, h, w]."
        )
    [image] = subgraph.inputs
    is_nhwc = image.shape[3] == 3
    height, width = image.shape[1:3] if is_nhwc else image.shape[2:]
    if any(image.dynamic_axes) and 1 in (height, width):
        raise ViewfinderError(f"{path} takes pictures of any size. Export it with a fixed one.")
    size = input_size(path, (width, height), request)
    # A quantised input takes the pixels as they are. TensorFlow's detectors take -1 to 1.
    of_floats = request.usual_range or (-1, 1)
    unquantised = of_floats if image.type.startswith("FLOAT") else (0, 255)
    usual_range = quantised_range(image) if is_quantised(image) else unquantised
    request = with_usual_pixels(request, usual_range)
    tensor, spec = add_input(net.graph, size, request)
    net.values[image.number] = Value(tensor, is_nchw=is_nhwc)  # or it is in the file's own order
    return request, spec


def _add_layers(path: Path, net: Network, operators: list[Operator]) -> list[LayerSummary]:
    layers, net.in_full = [], full_precision_outputs(operators)
    for operator in operators:
        if operator.kind == POSTPROCESS:
            continue
        output, refusal = operator.outputs[0], None
        with blaming(f"{path}, layer {output.name!r} ({operator.kind})"):
            try:
                _add_layer(net, operator)
            except Unsupported as form:
                refusal = str(form)
                for tensor in operator.outputs:  # a stand-in, so that the rest is checked too
                    net.values[tensor.number] = Value("image", len(tensor.shape) == 4)
        count = net.parameters_of(operator)
        layers.append(LayerSummary(output.name, operator.kind, output.shape[1:], count, refusal))
    return layers


def _add_layer(net: Network, operator: Operator) -> None:
    layer, output = Layer(net, operator), operator.outputs[0]
    translate = custom if operator.kind in plugin_layers("tflite") else OPERATORS.get(operator.kind)
    if translate is None:
        raise Unsupported
    for tensor in filter(None, operator.inputs):
        if tensor.type not in TYPES:
            raise Unsupported(f"on {tensor.type}")
    if any(made.number in net.values or net.is_constant(made) for made in operator.outputs):
        raise Damaged("its output has been made before, as in a cycle")
    with net.graph.layer(output.name, full_precision=output.number in net.in_full):
        made = translate(layer)
    values = made if isinstance(made, list) else [made]
    for tensor, value in zip(operator.outputs, values, strict=False):
        net.values[tensor.number] = value
        net.graph.expect(value.tensor, net.shape(tensor, value.is_nchw))


def _add_outputs(
    path: Path, net: Network, subgraph: Subgraph, spec: ModelSpec
) -> tuple[ModelSpec, list[Output]]:
    """Decode an SSD's outputs. Those of any other network are returned, for a task to decode."""

    def output(tensor: Tensor) -> Output:
        # A file that takes NCHW gives its pictures so too, unless it ends in a layer that is NHWC.
        is_nhwc = subgraph.inputs[0].shape[3] == 3 or net.value(tensor).is_nchw
        nchw = len(tensor.shape) == 4 and is_nhwc
        return Output(net.laid_out(tensor, nchw), tuple(net.shape(tensor, nchw)), tensor.name)

    try:
        with net.graph.layer("decode", full_precision=True):
            for operator in subgraph.operators:
                if operator.kind == POSTPROCESS:
                    return decode(Layer(net, operator), spec), []
            if not subgraph.outputs:
                raise Damaged("it has no outputs")
            outputs = [output(tensor) for tensor in subgraph.outputs]
        add_raw_outputs(net.graph, outputs)
        return spec, outputs
    except Unsupported as error:
        raise Misfit(error) from None
