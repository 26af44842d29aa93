"""The keys of a card's [network] that several tasks share."""

import math

from ..core.table import Table
from ..graph.spec import RESIZES
from ..importers import Request

INPUT_KEYS = "range, order, mean, std, resize or tensors"


def read_input(table: Table, needs_range: bool = False) -> Request:
    """The pixels that the network wants, and the tensors to read.

    `needs_range` is for where none is usual, so that a guess would be wrong with no error.
    """
    return read_statistics(table)._replace(
        range=read_range(table) if needs_range or "range" in table.rest else None,
        order=table.choice("order", ("rgb", "bgr")) if "order" in table.rest else "",
        resize=table.choice("resize", RESIZES) if "resize" in table.rest else "",
        tensors=table.items("tensors", str, ()),
    )


def read_range(table: Table) -> tuple[float, float]:
    ends = table.items("range", float)
    if len(ends) != 2 or not (math.isfinite(ends[1] - ends[0]) and ends[0] < ends[1]):
        raise table.error("range", "must be what black and white become, such as [-1, 1].")
    return ends[0], ends[1]


def read_statistics(table: Table) -> Request:
    mean, std = table.items("mean", float, ()), table.items("std", float, ())
    if len(mean) not in (0, 3) or not all(map(math.isfinite, mean)):
        raise table.error("mean", "must be three numbers, one for each channel.")
    if len(std) not in (0, 3) or not all(0 < value < math.inf for value in std):
        raise table.error("std", "must be three numbers above 0, one for each channel.")
    return Request(mean=mean, std=std)
