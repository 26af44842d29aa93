"""What a stage must know of a network besides its graph."""

import json
from dataclasses import asdict, dataclass

from ..geometry import Size


@dataclass(frozen=True)
class Description:
    """A detector: `image` [1, 3, height, width] in, `boxes` [1, n, 4] and `scores` [1, n, c] out.

    Boxes are left, top, right and bottom in pixels of the input, before suppression.
    """

    size: Size
    class_count: int
    scale: float  # the input is RGB in 0..255, times `scale`, plus `shift`
    shift: float
    letterbox: bool
    padding: float  # the grey of a letterbox's bars, in 0..255
    diou_exponent: float | None  # None where the maker suppresses by plain IoU

    def to_text(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_text(cls, text: str) -> "Description":
        fields = json.loads(text)
        return cls(**{**fields, "size": tuple(fields["size"])})
