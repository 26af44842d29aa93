"""The check that each new engine gets in its build process, where no frame is at hand."""

from collections.abc import Callable, Iterable, Iterator

import cv2
import numpy as np
import onnx

from ..frame import Floats
from ..graph.description import Description
from ..graph.precision import LARGEST_HALF
from ..graph.probes import EXPOSED, probe_layers
from ..runtime.contract import Outputs
from ..runtime.cpu.reference import input_shape, run_graph
from .comparison import relative_errors

# A made-up picture gives weak, touchy outputs, so it takes much to be sure of a fault.
_SURELY_WRONG = 0.5


def complaint(
    graph: onnx.ModelProto,
    description: Description,
    run_built: Callable[[Iterable[Floats]], Iterator[Outputs]],
) -> str:
    """What is wrong with the build of this graph, as a clause, if anything. It spoils the graph."""
    shape, is_picture = input_shape(graph), graph.graph.input[0].name == "image"
    noise = np.random.default_rng(0).standard_normal
    inputs = [made_up_picture(description) if is_picture else noise(shape, np.float32)]
    probe_layers(graph, peaks=True, samples=False)
    [reference] = run_graph(graph, inputs)
    for name, peak in reference.items():
        if name.startswith(EXPOSED) and peak.item() > LARGEST_HALF:
            return f"layer {name.removeprefix(EXPOSED)!r} reaches {peak.item():,.0f}, beyond FP16"
    errors = relative_errors(zip([reference], run_built(inputs), strict=True))
    return "its results are far from those of FP32" if max(errors.values()) > _SURELY_WRONG else ""


def made_up_picture(description: Description) -> Floats:
    shape, random = (description.batch, 3, *description.size[::-1]), np.random.default_rng(0)
    # Like a photograph, it has detail of every size, and parts that are black, white and vivid.
    grids = (random.standard_normal((2**n, 2**n, 3), np.float32) / n for n in range(2, 9))
    clouds = np.sum([cv2.resize(grid, description.size) for grid in grids], axis=0)
    picture = np.clip(128 + 200 * clouds, 0, 255).transpose(2, 0, 1)
    return np.resize(picture * description.scale + description.shift, shape).astype(np.float32)
