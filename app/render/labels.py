"""Labels, from an atlas of whole words: each is shaped once, at the size that it is shown."""

import io
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..frame import Floats
from ..geometry import Rect, Size
from .gl import Program, Quads, Texture, gl
from .style import font_file, system_font_for

_ATLAS_SIDE = 2048
_MAX_LETTERS = 40
_MAX_STACK = 3
_LAST_OWN_LETTER = "\u052f"  # our font ends with Latin, Greek and Cyrillic


class Atlas:
    def __init__(self) -> None:
        self.texture = Texture()
        self.texture.load(np.zeros((_ATLAS_SIDE, _ATLAS_SIDE, 1), np.uint8))
        self._font_size = 0
        self._clear()

    def _clear(self) -> None:
        self._words: dict[str, Rect] = {}
        self._left = self._top = 0
        self._full = False

    def begin(self, font_size: int) -> None:
        """Call before each picture's words."""
        if font_size != self._font_size:
            self._font_size = font_size
            self._font = ImageFont.truetype(io.BytesIO(font_file("Semibold")), font_size)
            self._clear()
        elif self._full:
            self._clear()

    def __getitem__(self, word: str) -> Rect:
        if word not in self._words:
            self._words[word] = self._add(word)
        return self._words[word]

    def _add(self, word: str) -> Rect:
        font = self._font
        foreign = frozenset(letter for letter in word if letter > _LAST_OWN_LETTER)
        if foreign and (file := system_font_for(foreign)):
            font = ImageFont.truetype(file, self._font_size)
        width, height = round(font.getlength(word)), round(1.3 * self._font_size)
        width = min(width, _ATLAS_SIDE)
        if self._left + width > _ATLAS_SIDE:
            self._left, self._top = 0, self._top + height
        if self._top + height > _ATLAS_SIDE:
            self._full = True
            return Rect(0, 0, 0, height)
        image = Image.new("L", (width, height))
        ImageDraw.Draw(image).text((0, self._font_size * 0.95), word, 255, font, anchor="ls")
        place = Rect(self._left, self._top, width, height)
        self.texture.paste(np.asarray(image)[..., None], place.left, place.top)
        self._left += width
        return place


def _stacked(spans: Floats, height: float) -> Floats:
    """Tops for rows of left, top and right. One that a later label would hide moves below it."""
    bands: dict[float, list[tuple[float, float, float]]] = defaultdict(list)
    tops = []
    for left, top, right in reversed(spans.tolist()):
        middle = (left + right) / 2
        for _ in range(_MAX_STACK):
            near = bands[(top + height / 2) // height]
            above = [t for start, t, end in near if start < middle < end and abs(t - top) < height]
            if not above:
                break
            top = max(above) + height
        for band in top // height, top // height + 1:
            bands[band].append((left, top, right))
        tops.append(top)
    return np.array(tops[::-1], np.float32)


class LabelLayer:
    def __init__(self) -> None:
        self._program, self._quads, self._atlas = Program("label"), Quads([2, 4, 3]), Atlas()

    def draw(
        self,
        labels: Sequence[tuple[str, float]],
        corners: Floats,
        tints: Floats,
        viewport: Size,
        font_size: int,
    ) -> None:
        """Each name and score stands on its corner, or as near as keeps it in the picture."""
        atlas = self._atlas
        atlas.begin(font_size)
        texts = ((f" {name[:_MAX_LETTERS]} ", f" {score:.0%} ") for name, score in labels)
        words = np.array([(atlas[name], atlas[score]) for name, score in texts], np.float32)
        name_width, score_width, height = words[:, 0, 2], words[:, 1, 2], words[:, 0, 3]
        left = np.minimum(corners[:, 0].round(), viewport[0] - name_width - score_width).clip(0)
        top = np.maximum(corners[:, 1].round() - height, 0)
        right = left + name_width + score_width
        top = _stacked(np.column_stack([left, top, right]), float(height[0]))
        places = np.stack([left, top, left + name_width, top], axis=1).reshape(-1, 2)

        self._program.use()
        gl.glUniform2f(self._program.uniform("viewport"), *viewport)
        atlas.texture.bind()
        self._quads.draw(np.hstack([places, words.reshape(-1, 4), tints.repeat(2, axis=0)]))
