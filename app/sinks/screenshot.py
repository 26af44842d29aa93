"""The last frame with its result as a picture, or those of several sources as captioned tiles."""

import io
from collections.abc import Callable
from contextlib import closing
from functools import partial

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..core.files import printable
from ..core.geometry import Rect, tiles
from ..core.scene import Scene
from ..render.canvas import Canvas
from ..render.style import Style, font_file, system_font_for
from .output import Output
from .pictures import save_picture

_SHEET, _GAP = (1920, 1080), 4
_FONT_SIZE, _MARGIN, _SHADE = 16, 6, (0, 0, 0, 158)


class Screenshot:
    def __init__(self, output: Output, style: Style) -> None:
        self._output, self._canvas = output, Canvas(style)
        self._last: list[Scene | None] = []
        self._titles: list[str] = []

    def tile(self, title: str = "") -> Callable[[Scene], None]:
        """Add a tile for one more source, and return its sink."""
        self._last.append(None)
        self._titles.append(title)
        return partial(self._last.__setitem__, len(self._last) - 1)

    def close(self) -> None:
        with closing(self._canvas):
            if any(self._last):
                save_picture(np.asarray(self._picture()), self._output)

    def _picture(self) -> Image.Image:
        if len(self._last) == 1 and self._last[0]:
            return Image.fromarray(self._canvas.paint(self._last[0]))
        sheet = Image.new("RGB", _SHEET)
        places = tiles(len(self._last), _SHEET, _GAP)
        for result, title, place in zip(self._last, self._titles, places, strict=True):
            if result:
                sheet.paste(Image.fromarray(self._canvas.paint(result, place[2:])), place[:2])
            _caption(sheet, place, title if result else f"No picture: {title}")
        return sheet


def _caption(sheet: Image.Image, place: Rect, text: str) -> None:
    """Draw a caption along the bottom of a tile. What does not fit is cut off."""
    text, strip = printable(text), Image.new("RGBA", (place.width, _FONT_SIZE + _MARGIN), _SHADE)
    file = system_font_for(text) or io.BytesIO(font_file("Regular"))
    font = ImageFont.truetype(file, _FONT_SIZE)
    ImageDraw.Draw(strip).text((_MARGIN, _FONT_SIZE), text, "white", font, anchor="ls")
    sheet.paste(strip, (place.left, place.top + place.height - strip.height), strip)
