"""The colours and the type that the picture and the panel share."""

import colorsys
from functools import cache
from importlib.resources import files

_GOLDEN_TURN = 0.618034
_LEAST_LUMA = 0.62


@cache
def class_colour(class_id: int) -> tuple[float, float, float]:
    """Neighbouring classes lie far apart in hue, and all are light enough for dark text."""
    hue = (0.42 + class_id * _GOLDEN_TURN) % 1
    luma = colorsys.rgb_to_yiq(*colorsys.hsv_to_rgb(hue, 1, 1))[0]
    return colorsys.hsv_to_rgb(hue, min(0.62, (1 - _LEAST_LUMA) / (1 - luma)), 1)


def font_file(weight: str) -> bytes:
    return (files("font_source_sans_pro") / "files" / f"SourceSansPro-{weight}.ttf").read_bytes()
