"""The card and the head that MediaPipe's landmark networks share."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Annotated, NamedTuple

import numpy as np
from pydantic import AfterValidator

from ...core.geometry import Size
from ...core.schema import must
from ...core.settings import Settings
from ...graph.spec import ModelSpec
from ...importers import Request
from ...importers.contract import Output
from ...importers.faults import Misfit
from ...runtime.contract import Stream
from ..cards import Network, Range
from ..contract import Raw, Stage, Task
from ..runnable import Runnable

if TYPE_CHECKING:
    from ...graph.builder import GraphBuilder

_HEAT_REACH = 3  # cells to each side of a landmark
_OUTPUTS = "points", "presence"
_OPTIONAL_OUTPUTS = "world", "handedness", "mask", "heatmap", "unused"


class Family(NamedTuple):
    """What a landmark stage needs of its two networks."""

    points: int
    detector_keypoints: int
    objects: int  # how many are followed, unless a setting says otherwise
    gives_logit: bool = False  # for its presence, rather than a probability

    def task(
        self,
        name: str,
        title: str,
        card: tuple[str, str],
        stage: Callable[[Stream, Runnable], Stage],
    ) -> Task:
        return Task(
            name=name,
            title=title,
            kind="landmarks",
            card=card,
            network=_Landmarks,
            head=partial(_head, self),
            stage=stage,
            settings=Settings(score=0.5, overlap=0.3, count=self.objects),
            importers=("tflite",),
            detector_keypoints=self.detector_keypoints,
            keeps_weak=False,
        )


_NAMES = must(
    f"name {' and '.join(_OUTPUTS)}, and may name {', '.join(_OPTIONAL_OUTPUTS)}",
    lambda names: {*_OUTPUTS} <= set(names) <= {*_OUTPUTS, *_OPTIONAL_OUTPUTS},
)


class _Landmarks(Network):
    range: Range
    # What each of the file's outputs is.
    outputs: Annotated[list[Annotated[str, AfterValidator(lambda n: n.strip().lower())]], _NAMES]

    def request(self) -> Request:
        return Request(range=(self.range[0], self.range[1]), options=(tuple(self.outputs),))


def _head(family: Family, raw: Raw) -> ModelSpec:
    graph, size, count, [names] = raw.graph, raw.spec.size, family.points, raw.request.options
    if len(raw.outputs) != len(names):
        raise Misfit(f"it has {len(raw.outputs)} outputs, and the card names {len(names)}")
    if size[0] != size[1]:
        raise Misfit("it does not take a square crop")
    outputs = dict(zip(names, raw.outputs, strict=True))
    batch = outputs["points"].shape[0]

    def rows(name: str, length: int, widths: Sequence[int]) -> tuple[str, int]:
        tensor, shape, _ = outputs[name]
        width, rest = divmod(math.prod(shape[1:]), length)
        if rest or width not in widths or (len(shape) == 4 and shape[2:] != (1, 1)):
            raise Misfit(f"the output named {name} has the shape {list(shape)}")
        return graph.reshape(tensor, [batch, length, width]), width

    points, width = rows("points", count, (3, 4, 5))
    place, depth = graph.slice(points, 2, 0, 2), graph.slice(points, 2, 2, 3)
    if heat := outputs.get("heatmap"):
        if len(heat.shape) != 4 or heat.shape[1] != count:
            raise Misfit(f"the output named heatmap has the shape {list(heat.shape)}")
        place = _refined(graph, place, heat, size)
    if width > 3:
        visibility = graph.node("Sigmoid", graph.slice(points, 2, 3, 4))
    else:
        visibility = graph.constant(np.ones((batch, count, 1)))
    if "world" in outputs:
        world = rows("world", count, [3])[0]
    else:
        world = graph.constant(np.zeros((batch, count, 3)))
    columns = place, depth, visibility, world
    graph.output("landmarks", [batch, count, 7], graph.concat(columns, axis=2))
    for name in sorted(outputs.keys() & {"presence", "handedness"}):
        score = rows(name, 1, [1])[0]
        graph.output(
            name, [batch, 1, 1], graph.node("Sigmoid", score) if family.gives_logit else score
        )
    if mask := outputs.get("mask"):
        if len(mask.shape) != 4 or mask.shape[1] != 1:
            raise Misfit(f"the output named mask has the shape {list(mask.shape)}")
        graph.output("mask", mask.shape, graph.node("Sigmoid", mask.tensor))
    return replace(
        raw.spec, kind="landmarks", class_count=1, points=count, has_world="world" in outputs
    )


def _refined(graph: "GraphBuilder", place: str, heat: Output, size: Size) -> str:
    """Move each landmark to the centroid of the heat around it, if a cell there is confident."""
    batch, count, rows, columns = heat.shape
    cell_size = np.divide([[size]], (columns, rows))
    cell = graph.node("Floor", graph.times(place, 1 / cell_size))

    def reduced(operator: str, tensor: str) -> str:
        return graph.reduce(operator, graph.reshape(tensor, [batch, count, -1]), axis=2)

    grids = np.arange(columns).reshape(1, 1, 1, -1), np.arange(rows).reshape(1, 1, -1, 1)
    weights = graph.node("Sigmoid", heat.tensor)
    for axis, grid in enumerate(grids):
        centre = graph.reshape(graph.slice(cell, 2, axis, axis + 1), [batch, count, 1, 1])
        weights = graph.node("Mul", weights, graph.is_near(centre, grid, _HEAT_REACH))
    moments = graph.concat([reduced("ReduceSum", graph.times(weights, g)) for g in grids], axis=2)
    total = graph.plus(reduced("ReduceSum", weights), 1e-9)
    move = graph.node("Sub", graph.times(graph.node("Div", moments, total), cell_size), place)

    is_sure = graph.node("Floor", graph.plus(reduced("ReduceMax", weights), 0.5))
    middle = (np.array([[[columns, rows]]]) - 1) / 2
    is_inside = graph.reduce("ReduceMin", graph.is_near(cell, middle, middle), axis=2)
    return graph.node("Add", place, graph.node("Mul", move, graph.node("Mul", is_sure, is_inside)))
