"""OpenPose: everybody's joints in one pass, and then which of them belong together."""

from dataclasses import replace

from ...core.table import Table
from ...graph.spec import OPENPOSE_MAPS, ModelSpec
from ...importers import Request
from ..cards import INPUT_KEYS, read_input
from ..contract import Raw, Task, misfit
from .stage import OpenPose


def read_network(table: Table) -> Request:
    request = read_input(table)
    table.choice("layout", ["openpose"])
    for key in "normalised", "classes":  # which any layout may have, and this one has no use for
        table.rest.pop(key, None)
    table.finish(f"layout, {INPUT_KEYS}")
    return request


def head(raw: Raw) -> ModelSpec:
    match raw.outputs:
        case [(tensor, (1, maps, _, _) as shape, _)] if maps == OPENPOSE_MAPS:
            raw.graph.output("maps", shape, tensor)
            return replace(raw.spec, kind="openpose", class_count=1, labels="person")
    raise misfit(raw.outputs, f"openpose is {OPENPOSE_MAPS} maps")


TASK = Task(
    name="openpose",
    title="Keypoints",
    kind="openpose",
    read_network=read_network,
    head=head,
    stage=OpenPose,
)
