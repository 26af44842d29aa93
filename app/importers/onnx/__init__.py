"""ONNX files, passed through: shapes are fixed, constants folded, and suppression cut off."""

from dataclasses import replace

from ...graph.builder import OPSET
from .. import Pixels, Request
from ..contract import Imported, Locate, ModelSummary, Output
from ..faults import UnsupportedOperators, blaming
from ..huggingface import read_configs, require_preprocessor
from ..metadata import read_metadata
from ..notes import Notes
from ..picture import add_input, add_raw_outputs, input_size, pixels_in_words
from ..tracer import Tracer
from ..walk import Walk
from .file import OnnxFile
from .inputs import Inputs, sides_of, stated
from .operators import dialect
from .suppression import cut_off_suppression


def convert(locate: Locate, request: Request) -> Imported:
    file = OnnxFile(locate("weights"))
    with blaming(str(file.path)):
        try:
            return _import(file, request, OPSET)
        except UnsupportedOperators:
            if file.opset <= OPSET:
                raise
        return _import(file, request, file.opset)  # which only later runtimes read


outline = convert  # the weights are in the same file


def _import(file: OnnxFile, request: Request, opset: int) -> Imported:
    graph, inputs = Tracer(file.path.stem, opset), Inputs(file)
    notes = _notes(file, inputs, request)
    size = input_size(file.path, inputs.fixed_size, request, notes.size)
    usual = Pixels((0, 255 if inputs.takes_bytes else 1))
    request = request.with_default(notes.pixels or usual)
    picture, spec = add_input(graph, size, request)

    takes, gives = (tuple(map(stated, ends)) for ends in (file.inputs(), file.graph.output))
    summary = ModelSummary([], takes, gives, pixels_in_words(request))
    makers = file.makers()
    is_sized = all(inputs.fixed_size)
    walk: Walk = Walk(file.path, graph, dialect(lambda: walk), makers.get, summary, is_sized)
    with graph.layer("input"):
        walk.values |= inputs.values(graph, picture, request.order)

    if request.tensors:
        # A card may name a tensor by its layer, since that is what `inspect` shows.
        by_layer = {node.name: node.source.outputs[0] for node in makers.values()}
        named = [name if name in makers else by_layer.get(name, name) for name in request.tensors]
        outputs = _outputs(walk, [*walk.known(named)])
    elif cut := cut_off_suppression(file, walk, inputs.picture.name):
        outputs, overlap, has_corners, by_class = cut
        notes = notes._replace(overlap=overlap, has_corners=has_corners, by_class=by_class)
    else:
        outputs = _outputs(walk, [value.name for value in file.graph.output])
    with graph.layer("output"):
        outputs = [_of_one_picture(graph, output, inputs.batch) for output in outputs]
    add_raw_outputs(graph, outputs)
    spec = graph.settle(replace(spec, labels="\n".join(notes.labels)))
    return Imported(graph.model, spec, summary, outputs, notes)


def _notes(file: OnnxFile, inputs: Inputs, request: Request) -> Notes:
    if (notes := read_metadata(file.metadata)).maker:
        return notes
    shapes = [sides_of(value) for value in file.graph.output]
    classes = shapes[0][1] if len(shapes) == 1 and len(shapes[0]) == 2 else None
    is_transformers = inputs.picture.name == "pixel_values"
    if is_transformers and not (request.range or request.mean or request.std):
        require_preprocessor(file.path)
    return read_configs(file.path, is_transformers, classes)


def _outputs(walk: Walk, names: list[str]) -> list[Output]:
    tensors = [value.tensor for value in walk.evaluate(*names)]
    return [Output(t, walk.graph.shape(t), name) for t, name in zip(tensors, names, strict=True)]


def _of_one_picture(graph: Tracer, output: Output, batch: int) -> Output:
    """The output in FP32, and with one row of a batch whose length the file fixes."""
    tensor = output.tensor
    if batch > 1 and output.shape[:1] == (batch,):
        tensor = graph.slice(tensor, 0, 0, 1)
    if graph.types[tensor].dtype != "float32":
        tensor = graph.cast_to_float(tensor)
    return Output(tensor, graph.shape(tensor), output.name)
