"""Labels, from an atlas of whole words: each is shaped once, at the size that it is shown."""

import io
import struct
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..core.frame import Bytes, Floats
from ..core.geometry import Rect, Size
from .gl import Program, Quads, Texture
from .style import font_file, system_font_for

_ATLAS_SIDE = 2048
_MAX_LETTERS = 40
_MAX_STACK = 3
_KEPT_WORDS = 1024

Name = str | tuple[str, int]
"""An object's name, with its track's id if it has one."""


class Plate(NamedTuple):
    """A label that is a classifier's answer."""

    name: str
    score: float
    tint: tuple[float, float, float]


class Atlas:
    def __init__(self) -> None:
        self.texture = Texture()
        self.texture.load(np.zeros((_ATLAS_SIDE, _ATLAS_SIDE, 1), np.uint8))
        self._font_size = self.height = 0
        self._clear()

    def _clear(self) -> None:
        self.place_of = cache(lambda text: struct.pack("4f", *self._add(text)))  # quick to join
        self._left = self._top = 0
        self._full = False

    def begin(self, font_size: int) -> None:
        """Prepare the atlas for a picture. Call it before adding that picture's words."""
        if font_size != self._font_size:
            self._font_size, self.height = font_size, round(1.3 * font_size)
            self._font = ImageFont.truetype(io.BytesIO(font_file("Semibold")), font_size)
            self._shaped = lru_cache(_KEPT_WORDS)(self._shape)
            self._clear()
        elif self._full:
            self._clear()

    def _add(self, text: Name | int) -> Rect:
        """Add a name or a percentage to the atlas, and return its place.

        Track ids are many and short-lived, so they are joined from digits.
        """
        match text:
            case (name, track):
                pieces = [f" {name[:_MAX_LETTERS]} #", *str(track), " "]
            case str():
                pieces = [f" {text[:_MAX_LETTERS]} "]
            case _:
                pieces = [f" {text}% "]
        pixels = np.concatenate([*map(self._shaped, pieces)], axis=1)[:, :_ATLAS_SIDE]
        height, width = pixels.shape
        if self._left + width > _ATLAS_SIDE:
            self._left, self._top = 0, self._top + height
        if self._top + height > _ATLAS_SIDE:
            self._full = True
            return Rect(0, 0, 0, height)
        place = Rect(self._left, self._top, width, height)
        self.texture.paste(pixels[..., None], place.left, place.top)
        self._left += width
        return place

    def _shape(self, word: str) -> Bytes:
        font = self._font
        if file := system_font_for(word):
            font = ImageFont.truetype(file, self._font_size)
        image = Image.new("L", (round(font.getlength(word)), self.height))
        ImageDraw.Draw(image).text((0, self._font_size * 0.95), word, 255, font, anchor="ls")
        return np.asarray(image)


def _stack(left: Floats, top: Floats, width: Floats, height: float) -> None:
    """Move each label below any later one that would hide its middle. Modifies `top` in place."""
    middle = (left + width / 2)[:, None]
    own, other = np.divmod(np.flatnonzero((left < middle) & (middle < left + width)), len(top))
    is_later = own < other
    own, other = own[is_later], other[is_later]
    for _ in range(_MAX_STACK):
        above = top[other]
        if not (is_hidden := abs(top[own] - above) < height).any():
            break
        np.maximum.at(top, own, (above + height) * is_hidden)


def _widths(rows: Floats) -> Floats:
    return rows[:, 4] + rows[:, 8]


class LabelLayer:
    def __init__(self) -> None:
        self._program, self._quads, self._atlas = Program("label"), Quads([2, 4, 4, 3]), Atlas()

    @property
    def height(self) -> int:
        return self._atlas.height

    def begin(self, font_size: int) -> None:
        """Call this once for each picture, before its labels."""
        self._atlas.begin(font_size)

    def draw(
        self,
        names: Sequence[Name],
        scores: Floats,
        corners: Floats,
        tints: Floats,
        viewport: Size,
        sequels: Sequence[Sequence[Plate]] = (),
    ) -> None:
        """Draw each name and score above its corner, or as near as keeps it in the picture.

        Each label's `sequels` follow it on its line.
        """
        rows = self._rows(names, scores, tints)
        left, top, width = rows[:, 0], rows[:, 1], _widths(rows)
        if plates := list(chain.from_iterable(sequels)):
            owners = np.repeat(np.arange(len(rows)), [*map(len, sequels)])
            more = self._plate_rows(plates)
            for row, owner, own_width in zip(more, owners, _widths(more), strict=True):
                row[0] = width[owner]
                width[owner] += own_width
        rows[:, :2] = np.rint(corners)
        np.maximum(np.minimum(left, viewport[0] - width), 0, out=left)
        np.maximum(top - self.height, 0, out=top)
        _stack(left, top, width, self.height)
        if plates:
            more[:, :2] += rows[owners, :2]
            order = np.concatenate([np.arange(len(rows)), owners]).argsort(kind="stable")
            rows = np.concatenate([rows, more])[order]
        self._draw_rows(rows, viewport)

    def draw_list(self, plates: Sequence[Plate], viewport: Size) -> None:
        """Draw the plates one below another, in the picture's top left corner."""
        rows, margin = self._plate_rows(plates), self.height // 2
        rows[:, 0], rows[:, 1] = margin, margin + (self.height + 1) * np.arange(len(rows))
        self._draw_rows(rows, viewport)

    def width_of(self, name: Name, score: float) -> float:
        words = self._atlas.place_of(name) + self._atlas.place_of(round(score * 100))
        return float(np.frombuffer(words, np.float32)[2::4].sum())

    def _plate_rows(self, plates: Sequence[Plate]) -> Floats:
        names, scores, tints = zip(*plates, strict=True)
        return self._rows(names, np.array(scores, np.float32), np.array(tints, np.float32))

    def _rows(self, names: Sequence[Name], scores: Floats, tints: Floats) -> Floats:
        """The shader's attributes of each label, whose place is yet to be set."""
        percents = np.rint(scores * np.float64(100)).astype(int).tolist()
        texts = chain.from_iterable(zip(names, percents, strict=True))
        words = np.frombuffer(b"".join(map(self._atlas.place_of, texts)), np.float32)
        rows = np.zeros((len(names), 13), np.float32)
        rows[:, 2:10], rows[:, 10:] = words.reshape(-1, 8), tints
        return rows

    def _draw_rows(self, rows: Floats, viewport: Size) -> None:
        self._program.use(viewport=viewport)
        self._atlas.texture.bind()
        self._quads.draw(rows)
