"""OpenPose: everybody's joints in one pass, and then which of them belong together."""

from dataclasses import replace
from typing import Annotated

from ...core.schema import one_of
from ...graph.spec import OPENPOSE_MAPS, ModelSpec
from ..cards import Input
from ..contract import Raw, Task, misfit
from .stage import OpenPose


class Maps(Input):
    layout: Annotated[str, one_of(["openpose"])]
    # Any layout may have these, and this one has no use for them.
    normalised: object = None
    classes: object = None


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
    network=Maps,
    head=head,
    stage=OpenPose,
)
