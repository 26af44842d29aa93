"""The colours and the type that the picture and the panel share."""

import colorsys
from functools import cache
from importlib.resources import files

_GOLDEN_TURN = 0.618034


@cache
def class_colour(class_id: int) -> tuple[float, float, float]:
    """Neighbouring classes lie far apart in hue, and all are light enough for dark text."""
    return colorsys.hsv_to_rgb((0.42 + class_id * _GOLDEN_TURN) % 1, 0.62, 1.0)


def font_file(weight: str) -> bytes:
    return (files("font_source_sans_pro") / "files" / f"SourceSansPro-{weight}.ttf").read_bytes()
