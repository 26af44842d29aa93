"""The keys of a card's [network] that several tasks share."""

import math
from typing import Annotated

from ..core.schema import Schema, must, one_of
from ..graph.spec import RESIZES
from ..importers import Request

Range = Annotated[
    list[float],
    must(
        "be what black and white become, such as [-1, 1]",
        lambda ends: len(ends) == 2 and 0 < ends[1] - ends[0] < math.inf,
    ),
]
Mean = Annotated[
    list[float],
    must(
        "be three numbers, one for each channel",
        lambda mean: len(mean) in (0, 3) and all(map(math.isfinite, mean)),
    ),
]
Std = Annotated[
    list[float],
    must(
        "be three numbers above 0, one for each channel",
        lambda std: len(std) in (0, 3) and all(0 < value < math.inf for value in std),
    ),
]


class Network(Schema):
    """A task's [network]."""

    def request(self) -> Request:
        raise NotImplementedError


class Input(Network):
    """The pixels that a network wants, and the tensors to read."""

    range: Range | None = None
    order: Annotated[str, one_of(("rgb", "bgr"))] = ""
    mean: Mean = []
    std: Std = []
    resize: Annotated[str, one_of(RESIZES)] = ""
    tensors: list[str] = []

    def request(self) -> Request:
        return Request(
            range=(self.range[0], self.range[1]) if self.range else None,
            order=self.order,
            mean=tuple(self.mean),
            std=tuple(self.std),
            resize=self.resize,
            tensors=tuple(self.tensors),
        )
