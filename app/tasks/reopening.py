"""A file that `viewfinder convert` wrote, whose outputs are decoded already."""

from dataclasses import replace

from ..graph.spec import OPENPOSE_MAPS, RESIZES, ModelSpec
from ..importers.faults import Damaged
from .contract import Raw

KINDS = "boxes", "segments", "keypoints", "oriented", "classes", "semantic", "openpose"


def head(raw: Raw) -> ModelSpec:
    """Shapes come from the graph, and the types of the stored values are not trusted."""
    own, shapes = raw.notes.converted, {output.name: output.shape for output in raw.outputs}
    assert own
    classes, points = int(own.class_count), int(own.points)
    if shapes != _shapes(own.kind, classes, points, shapes):
        raise Damaged("its outputs are not those that its metadata describes")
    for output in raw.outputs:
        raw.graph.output(output.name, output.shape, output.tensor)
    return replace(
        raw.spec,
        kind=own.kind,
        class_count=classes,
        points=points,
        point_names=tuple(map(str, own.point_names)) if len(own.point_names) == points else (),
        letterbox=bool(own.letterbox),
        centred=bool(own.centred),
        rounded=bool(own.rounded),
        alignment=str(own.alignment),
        resize=own.resize if own.resize in RESIZES else RESIZES[0],
        padding=float(own.padding),
        crop=min(max(float(own.crop), 0), 1),
        crops_stretched=bool(own.crops_stretched),
        score=float(own.score),
        overlap=float(own.overlap),
        diou_exponent=None if own.diou_exponent is None else float(own.diou_exponent),
        by_class=bool(own.by_class),
        count=None if own.count is None else max(int(own.count), 1),
    )


def _shapes(
    kind: str, classes: int, points: int, found: dict[str, tuple[int, ...]]
) -> dict[str, tuple[int, ...]]:
    """The outputs that a kind must have, with the sides that it leaves open taken from `found`."""
    if kind == "classes":
        return {"scores": (1, classes)}
    if kind == "semantic":
        return dict.fromkeys(("classes", "margin"), (1, 1, *found["classes"][-2:]))
    if kind == "openpose":
        return {"maps": (1, OPENPOSE_MAPS, *found["maps"][-2:])}
    rows = found["boxes"][1]
    shapes: dict[str, tuple[int, ...]] = {"boxes": (1, rows, 4), "scores": (1, rows, classes)}
    if kind == "segments":
        _, depth, height, width = found["prototypes"]
        return shapes | {"extras": (1, rows, depth), "prototypes": (1, depth, height, width)}
    extras = {"keypoints": 3 * points, "oriented": 5}.get(kind)
    return shapes | ({"extras": (1, rows, extras)} if extras else {})
