"""A network's two ends: the input's size and pixels, and outputs that are yet to be decoded."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..core.errors import ViewfinderError
from ..core.geometry import Size
from ..graph.builder import GraphBuilder
from ..graph.spec import ModelSpec
from . import Pixels, Request
from .contract import MAX_SIDE, Output
from .faults import Misfit, NeedsSize


def input_size(
    path: Path, fixed: tuple[int | None, int | None], request: Request, usual: Size | None = None
) -> Size:
    """The input's size: the file's own, with any open side from the request, or else `usual`."""
    chosen = request.size or usual or fixed
    width, height = (own or side for own, side in zip(fixed, chosen, strict=True))
    if width is None or height is None:
        raise NeedsSize(
            f"{path} takes pictures of any size. Choose one, as with --set size=640x640, "
            "or in the [settings] of its card."
        )
    if request.size not in (None, (width, height)):
        sides = "x".join(str(side or "any") for side in fixed)
        raise ViewfinderError(
            f"size: {path.name} is fixed at {sides}. Leave size out, or if it is meant for "
            "another model, write MODEL.size."
        )
    if not all(0 < side <= MAX_SIDE for side in (width, height)):
        raise ViewfinderError(
            f"{path} would take {width}x{height}, but a side must be from 1 to {MAX_SIDE}. "
            "Choose another size."
        )
    return width, height


def with_usual_pixels(request: Request, usual_range: tuple[float, float]) -> Request:
    """The request, with defaults for the pixel range and channel order that a card leaves out."""
    return request.with_default(Pixels(usual_range))


def pixels_in_words(request: Request) -> str:
    """The input's channel order, range and normalisation as text, in a card's terms."""
    assert request.range
    low, high = request.range
    words = f"{request.order.upper()} from {low:.4g} to {high:.4g}"
    if request.mean:
        words += f", less {list(request.mean)}"
    if request.std:
        words += f", over {list(request.std)}"
    return words


def add_input(graph: GraphBuilder, size: Size, request: Request) -> tuple[str, ModelSpec]:
    """Add the graph's input.

    Returns the picture in NCHW as the network wants it, and how a frame becomes that input.
    """
    tensor = graph.input("image", [request.batch, 3, size[1], size[0]])
    with graph.layer("input"):
        if request.order == "bgr":
            tensor = graph.node("Gather", tensor, graph.constant([2, 1, 0], np.int64), axis=1)
        if request.mean:
            tensor = graph.plus(tensor, -np.reshape(request.mean, (1, 3, 1, 1)))
        if request.std:
            tensor = graph.times(tensor, 1 / np.reshape(request.std, (1, 3, 1, 1)))
    assert request.range
    low, high = request.range
    if max(request.mean, default=low) > 2 * high - low:
        raise Misfit(
            f"its mean of {list(request.mean)} lies far outside its range of {[low, high]}, and "
            "may be meant for range = [0, 255]"
        )
    return tensor, ModelSpec("raw", size, (high - low) / 255, low, request.batch)


def add_raw_outputs(graph: GraphBuilder, outputs: Sequence[Output]) -> None:
    """Make the file's own outputs the graph's, until a task decodes them."""
    with graph.layer("output", full_precision=True):
        for index, output in enumerate(outputs):
            graph.output(f"output_{index}", output.shape, output.tensor)
