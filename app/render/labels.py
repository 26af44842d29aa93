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
from ..core.geometry import Affine, Rect, Size
from ..core.shapes import Text
from .gl import Program, Quads, Texture
from .label_layout import keep_clear
from .style import font_file, system_font_for

_ATLAS_SIDE = 2048
_MAX_LETTERS = 40
_KEPT_WORDS = 1024
_KEPT_SIZES = 4  # of font, since one canvas draws pictures of several sizes in turn
_NO_TINT = np.zeros((1, 3), np.float32)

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
        self.font_size = self.height = 0
        self._clear()

    def _clear(self) -> None:
        self._place_of = cache(lambda text: struct.pack("4f", *self._add(text)))  # quick to join
        self._left = self._top = 0
        self._full = False

    def begin(self, font_size: int) -> None:
        """Prepare the atlas for a picture. Call it before adding that picture's words."""
        if font_size != self.font_size:
            self.font_size, self.height = font_size, round(1.3 * font_size)
            self._font = ImageFont.truetype(io.BytesIO(font_file("Semibold")), font_size)
            self._shaped = lru_cache(_KEPT_WORDS)(self._shape)
            self._clear()
        elif self._full:
            self._clear()

    def places_of(self, words: Sequence[Name | int]) -> Floats:
        """Each name's or percentage's left, top, width and height. New ones are added."""
        return np.frombuffer(b"".join(map(self._place_of, words)), np.float32).reshape(-1, 4)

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
            font = ImageFont.truetype(file, self.font_size)
        image = Image.new("L", (round(font.getlength(word)), self.height))
        ImageDraw.Draw(image).text((0, self.font_size * 0.95), word, 255, font, anchor="ls")
        return np.asarray(image)


def _widths(rows: Floats) -> Floats:
    return rows[:, 4] + rows[:, 8]


class LabelLayer:
    def __init__(self) -> None:
        self._program, self._quads, self._atlas = Program("label"), Quads([2, 4, 4, 3]), Atlas()
        self._atlases, self._shows_scores = [self._atlas], True  # the last one used is last

    @property
    def height(self) -> int:
        return self._atlas.height

    def begin(self, font_size: int, shows_scores: bool) -> None:
        """Call this once for each picture, before its labels."""
        if self._atlas.font_size not in (0, font_size):
            kept = self._atlases
            spare = kept[0] if len(kept) == _KEPT_SIZES else None
            self._atlas = (
                next((one for one in kept if one.font_size == font_size), spare) or Atlas()
            )
            self._atlases = [*(one for one in kept if one is not self._atlas), self._atlas]
        self._atlas.begin(font_size)
        self._shows_scores = shows_scores

    def draw(
        self,
        names: Sequence[Name],
        scores: Floats,
        boxes: Floats,
        tints: Floats,
        viewport: Size,
        sequels: Sequence[Sequence[Plate]] = (),
    ) -> None:
        """Draw each name and score above its box, as far as there is room. The first go first.

        Each label's `sequels` follow it on its line.
        """
        rows = self._rows(names, scores, tints)
        width = _widths(rows)
        if plates := list(chain.from_iterable(sequels)):
            owners = np.repeat(np.arange(len(rows)), [*map(len, sequels)])
            more = self._plate_rows(plates)
            for row, owner, own_width in zip(more, owners, _widths(more), strict=True):
                row[0] = width[owner]
                width[owner] += own_width
        self._stand_on(boxes[:, :2], rows, width, viewport)
        depths = np.maximum(boxes[:, 3] - boxes[:, 1], 0)
        is_shown = keep_clear(rows[:, 0], rows[:, 1], width, self.height, depths, viewport)
        if plates:
            more[:, :2] += rows[owners, :2]
            self._draw_rows(more[is_shown[owners]], viewport)
        self._draw_rows(rows[is_shown], viewport)

    def draw_list(self, plates: Sequence[Plate], viewport: Size) -> None:
        """Draw the plates one below another, in the picture's top left corner."""
        rows, margin = self._plate_rows(plates), self.height // 2
        rows[:, 0], rows[:, 1] = margin, margin + (self.height + 1) * np.arange(len(rows))
        self._draw_rows(rows, viewport)

    def draw_texts(self, texts: Sequence[Text], zoom: Affine, viewport: Size) -> None:
        """Draw every one of them, whatever lies under it."""
        words, corners, tints = zip(*texts, strict=True)
        rows = self._rows(words, None, np.array(tints, np.float32))
        placed = np.array([zoom(*corner) for corner in corners], np.float32)
        self._stand_on(placed, rows, _widths(rows), viewport)
        self._draw_rows(rows, viewport)

    def width_of(self, name: Name, score: float) -> float:
        return float(_widths(self._rows([name], np.array([score], np.float32), _NO_TINT))[0])

    def _stand_on(self, corners: Floats, rows: Floats, widths: Floats, viewport: Size) -> None:
        """Set the labels' places: above their corners, or as near as keeps them in the picture."""
        left, bottom = np.rint(corners).T
        rows[:, 0] = np.maximum(np.minimum(left, viewport[0] - widths), 0)
        rows[:, 1] = np.maximum(np.minimum(bottom, viewport[1]) - self.height, 0)

    def _plate_rows(self, plates: Sequence[Plate]) -> Floats:
        names, scores, tints = zip(*plates, strict=True)
        return self._rows(names, np.array(scores, np.float32), np.array(tints, np.float32))

    def _rows(self, names: Sequence[Name], scores: Floats | None, tints: Floats) -> Floats:
        """The shader's attributes of each label, whose place is yet to be set."""
        rows = np.zeros((len(names), 13), np.float32)
        rows[:, 2:6], rows[:, 10:] = self._atlas.places_of(names), tints
        if scores is not None and self._shows_scores:
            percents = np.rint(scores * np.float64(100)).astype(int).tolist()
            rows[:, 6:10] = self._atlas.places_of(percents)
        return rows

    def _draw_rows(self, rows: Floats, viewport: Size) -> None:
        self._program.use(viewport=viewport)
        self._atlas.texture.bind()
        self._quads.draw(rows)
