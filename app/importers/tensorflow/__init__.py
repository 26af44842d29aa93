"""TensorFlow's frozen graphs: the detection API's SSDs, OpenPose, and what a card describes."""

from collections.abc import Mapping
from pathlib import Path

from ...errors import ViewfinderError
from .. import Request, heads
from ..contract import Imported, Locate, Survey, signature
from ..faults import Misfit, blaming
from ..layouts import Output, guessed_network
from ..nhwc import Value
from ..picture import add_input, input_size
from ..tracer import Tracer
from ..walk import Node, Walk
from .file import attribute, maker_name, read_nodes
from .layer import NhwcLayer
from .operators import DIALECT
from .ssd import Ssd, is_detection_graph

# What tf-pose-estimation's graphs end in, and how that project runs them.
_OPENPOSE_OUTPUT = "Openpose/concat_stage7"
_OPENPOSE_SIZE = 432, 368
_NO_RESULT = "Const", "NoOp", "Assert", "Placeholder"


def convert(locate: Locate, request: Request) -> Imported:
    path = locate("weights")
    nodes, graph = read_nodes(path), Tracer(path.stem)
    with blaming(str(path)):
        image, fixed = _placeholder(path, nodes)
        wanted = [tensor.removesuffix(":0") for tensor in request.tensors] or _ends(nodes)
        stated = signature(image.name, attribute(image, "dtype"), [1, fixed[1], fixed[0], 3])
        survey = Survey([], (stated,), tuple(_ends(nodes)))
        is_sized = all(fixed) or not request.size
        walk = Walk(
            path, graph, DIALECT, lambda name: nodes.get(maker_name(name)), survey, is_sized
        )
        ssd, usual_size = None, None
        if is_detection_graph(nodes) and not request.tensors:
            ssd = Ssd(walk, nodes)
            fixed = ssd.size()
        elif _OPENPOSE_OUTPUT in nodes and not request.tensors:
            request, usual_size = request._replace(layout="openpose", order="bgr"), _OPENPOSE_SIZE
            wanted = [_OPENPOSE_OUTPUT]
        takes_pixels = ssd or request.layout == "openpose" or attribute(image, "dtype") == "uint8"
        size = input_size(path, fixed, request, usual_size)
        tensor, description = add_input(graph, size, request, (0, 255 if takes_pixels else 1))
        walk.values[image.name] = Value(tensor, is_nchw=True)
        if ssd and request.layout:
            raise Misfit("it is an SSD, which needs no layout")
        outputs = [] if ssd else _outputs(walk, image, wanted)
        if ssd:
            description = ssd.add_outputs(description)
        else:
            with graph.layer("decode"):
                description = heads.by_request(graph, outputs, request, description)
        guess = guessed_network([output.shape for output in outputs], description)
        return Imported(graph.model, graph.settle(description), survey, guess)


outline = convert  # the weights are in the same file


def _placeholder(
    path: Path, nodes: Mapping[str, Node]
) -> tuple[Node, tuple[int | None, int | None]]:
    """The input, and its width and height where the file fixes them."""
    inputs = [node for node in nodes.values() if node.kind == "Placeholder"]
    # Before TensorFlow 1.2, a shape with any side open was saved as empty.
    shapes = [attribute(node, "shape") or [-1] * 4 for node in inputs]
    match shapes:
        case [[1 | -1, height, width, 3 | -1]]:
            return inputs[0], (width if width > 0 else None, height if height > 0 else None)
    raise ViewfinderError(f"{path} takes {shapes[:4]}. Bring a model of one [1, h, w, 3] picture.")


def _ends(nodes: Mapping[str, Node]) -> list[str]:
    read = {maker_name(tensor) for node in nodes.values() for tensor in node.inputs}
    ordered = {name[1:] for node in nodes.values() for name in node.source.input if name[:1] == "^"}
    read |= ordered
    return [n for n, node in nodes.items() if n not in read and node.kind not in _NO_RESULT]


def _outputs(walk: Walk, node: Node, wanted: list[str]) -> list[Output]:
    layer = NhwcLayer(walk.graph, node, walk.evaluate(*wanted))
    with walk.graph.layer("decode"):
        tensors = [layer.laid_out(i, nchw=len(layer.shape(i)) == 4) for i in range(len(wanted))]
    return [Output(tensor, walk.graph.shape(tensor)) for tensor in tensors]
