"""OpenPose: everybody's joints in one pass, and then which of them belong together."""

from dataclasses import replace

from ...core.table import Table
from ...graph.spec import HEAT_MAPS, LIMBS, ModelSpec
from ...importers import Request
from ...importers.faults import Misfit
from ..cards import INPUT_KEYS, read_input
from ..contract import Raw, Task
from .stage import OpenPose

MAPS = HEAT_MAPS + 2 * len(LIMBS)


def read_network(table: Table) -> Request:
    request = read_input(table)
    table.choice("layout", ["openpose"])
    for key in "normalised", "classes":  # which any layout may have, and this one has no use for
        table.rest.pop(key, None)
    table.finish(f"layout, {INPUT_KEYS}")
    return request


def head(raw: Raw) -> ModelSpec:
    match raw.outputs:
        case [(tensor, (1, maps, _, _) as shape, _)] if maps == MAPS:
            raw.graph.output("maps", shape, tensor)
            return replace(raw.spec, kind="openpose", class_count=1, labels="person")
    found = " and ".join(str(list(output.shape)) for output in raw.outputs[:6])
    raise Misfit(f"it gives {found}, and openpose is {MAPS} maps")


TASK = Task(name="openpose", kind="openpose", read_network=read_network, head=head, stage=OpenPose)
