"""Affine maps and rectangles, for converting coordinates between pictures.

Coordinates are continuous, from the top left: pixel (0, 0) has its centre at (0.5, 0.5).
"""

from functools import lru_cache
from typing import NamedTuple

Size = tuple[int, int]
"""Width and height."""


class Affine(NamedTuple):
    """A 2D affine map: x' = xx * x + xy * y + x0, and y' = yx * x + yy * y + y0."""

    xx: float = 1.0
    xy: float = 0.0
    x0: float = 0.0
    yx: float = 0.0
    yy: float = 1.0
    y0: float = 0.0

    @classmethod
    def scaling(cls, x: float, y: float, x0: float = 0.0, y0: float = 0.0) -> "Affine":
        return cls(x, 0.0, x0, 0.0, y, y0)

    def __call__(self, x: float, y: float) -> tuple[float, float]:
        return self.xx * x + self.xy * y + self.x0, self.yx * x + self.yy * y + self.y0

    def then(self, other: "Affine") -> "Affine":
        x0, y0 = other(self.x0, self.y0)
        return Affine(
            other.xx * self.xx + other.xy * self.yx,
            other.xx * self.xy + other.xy * self.yy,
            x0,
            other.yx * self.xx + other.yy * self.yx,
            other.yx * self.xy + other.yy * self.yy,
            y0,
        )


class Rect(NamedTuple):
    left: int
    top: int
    width: int
    height: int

    @property
    def size(self) -> Size:
        return self.width, self.height

    def within(self, outer: "Rect") -> "Rect":
        """This rectangle, which is counted from the corner of `outer`, counted as that is."""
        return self._replace(left=outer.left + self.left, top=outer.top + self.top)

    def contains(self, x: float, y: float) -> bool:
        return 0 <= x - self.left < self.width and 0 <= y - self.top < self.height

    def onto(self, frame: Size) -> Affine:
        """The map that lays this rectangle over a whole frame."""
        x, y = frame[0] / self.width, frame[1] / self.height
        return Affine.scaling(x, y, -self.left * x, -self.top * y)


def centred(content: Size, area: Size, rounded: bool = False) -> Rect:
    """The largest whole-pixel rectangle of `content`'s shape in `area`.

    Darknet rounds its shorter side down, and Ultralytics to the nearest pixel (`rounded`).
    """
    (width, height), (area_width, area_height) = content, area
    whole = round if rounded else int
    if area_width * height < area_height * width:
        width, height = area_width, max(1, whole(height * area_width / width))
    else:
        width, height = max(1, whole(width * area_height / height)), area_height
    return Rect((area_width - width) // 2, (area_height - height) // 2, width, height)


def tiles(count: int, area: Size, gap: int = 0) -> list[Rect]:
    """A centred grid, in reading order, that shows `count` 16:9 pictures as large as it can."""

    def tile_size(columns: int) -> Size:
        counts = columns, -(-count // columns)
        width, height = (
            max((side + gap) // n - gap, 1) for side, n in zip(area, counts, strict=True)
        )
        return width, height

    columns = max(range(1, count + 1), key=lambda n: centred((16, 9), tile_size(n)).width)
    (width, height), rows = tile_size(columns), -(-count // columns)
    left = (area[0] + gap - columns * (width + gap)) // 2
    top = (area[1] + gap - rows * (height + gap)) // 2
    cells = (divmod(index, columns) for index in range(count))
    return [
        Rect(left + column * (width + gap), top + row * (height + gap), width, height)
        for row, column in cells
    ]


@lru_cache(maxsize=64)
def tensor_to_frame(
    tensor: Size, frame: Size, letterbox: bool, rounded: bool = False, is_centred: bool = True
) -> Affine:
    """The map from a network's input to the frame that was stretched or letterboxed into it."""
    place = centred(frame, tensor, rounded) if letterbox else Rect(0, 0, *tensor)
    return (place if is_centred else Rect(0, 0, *place.size)).onto(frame)


@lru_cache(maxsize=64)
def middle_of(tensor: Size, frame: Size, share: float, stretched: bool = False) -> Affine:
    """The map from a classifier's input to the middle of a frame, as torchvision crops it.

    The frame is resized until the input is that `share` of its shorter side,
    or if `stretched` of both.
    """
    scale = max(int(t / share) / f for t, f in zip(tensor, frame, strict=True))
    resized = (int(side * scale + 1e-6) for side in frame)
    width, height = (int(side / share) for side in tensor) if stretched else resized
    left, top = round((width - tensor[0]) / 2), round((height - tensor[1]) / 2)
    return Rect(-left, -top, width, height).onto(frame)


@lru_cache(maxsize=64)
def sampling(tensor: Size, frame: Size, alignment: str) -> Affine:
    """The map from a network's input to where a resize with this alignment samples the frame.

    TensorFlow 1 aligns the centres of the first pixels ("origin"), or of the last too ("corners").
    """
    if alignment == "centres":
        return tensor_to_frame(tensor, frame, False)
    less = alignment == "corners"
    x, y = ((f - less) / max(t - less, 1) for f, t in zip(frame, tensor, strict=True))
    return Affine.scaling(x, y, (1 - x) / 2, (1 - y) / 2)


@lru_cache(maxsize=64)
def upright_to_stored(stored: Size, rotation: int, flipped: bool = False) -> Affine:
    """The map from the upright picture to stored pixels.

    Those stand up when turned `rotation` degrees clockwise, and then `flipped` left to right.
    """
    width, height = stored
    if flipped:
        flip = Affine(-1, 0, height if rotation % 180 else width)
        return flip.then(upright_to_stored(stored, rotation))
    return {
        0: Affine(),
        90: Affine(0, 1, 0, -1, 0, height),
        180: Affine(-1, 0, width, 0, -1, height),
        270: Affine(0, -1, width, 1, 0, 0),
    }[rotation]
