"""A picture in its source's own layout, and how to read colours out of it."""

from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from .errors import ViewfinderError
from .geometry import Affine, Size, upright_to_stored

Bytes = NDArray[np.uint8]
Floats = NDArray[np.float32]

MAX_SIDE = 16384


class Channel(NamedTuple):
    """Where the samples of one of Y, U and V (or R, G and B) lie."""

    plane: int
    offset: int = 0  # bytes from the start of a row to the first sample
    step: int = 1  # bytes from one sample to the next
    span_x: int = 1  # pixels that share a sample
    span_y: int = 1

    def size(self, frame: Size) -> Size:
        return -(-frame[0] // self.span_x), -(-frame[1] // self.span_y)


def _planar(span_x: int, span_y: int) -> tuple[Channel, ...]:
    return Channel(0), Channel(1, 0, 1, span_x, span_y), Channel(2, 0, 1, span_x, span_y)


def _packed(step: int, *offsets: int) -> tuple[Channel, ...]:
    return tuple(Channel(0, offset, step) for offset in offsets)


# By FFmpeg's names. The CPU, CUDA and OpenGL code all read this table and know no layout by name.
LAYOUTS: dict[str, tuple[Channel, ...]] = {
    "yuv420p": _planar(2, 2),
    "yuv422p": _planar(2, 1),
    "yuv440p": _planar(1, 2),
    "yuv444p": _planar(1, 1),
    "nv12": (Channel(0), Channel(1, 0, 2, 2, 2), Channel(1, 1, 2, 2, 2)),
    "yuyv422": (Channel(0, 0, 2), Channel(0, 1, 4, 2), Channel(0, 3, 4, 2)),
    "uyvy422": (Channel(0, 1, 2), Channel(0, 0, 4, 2), Channel(0, 2, 4, 2)),
    "rgb24": _packed(3, 0, 1, 2),
    "bgr24": _packed(3, 2, 1, 0),
    "gray": _packed(1, 0, 0, 0),
}
RGB_LAYOUTS = {"rgb": "rgb24", "bgr": "bgr24", "gray": "gray"}

_RED_AND_BLUE_WEIGHTS = {
    "bt601": (0.299, 0.114),
    "bt709": (0.2126, 0.0722),
    "bt2020": (0.2627, 0.0593),
}


class Colour(NamedTuple):
    matrix: str = "rgb"  # or bt601, bt709, bt2020
    full_range: bool = True


@cache
def rgb_matrix(colour: Colour) -> Floats:
    """The 3 x 4 matrix from a frame's three samples and a 1 to R, G and B, all in 0..255."""
    if colour.matrix == "rgb":
        black, gain = (0, 1) if colour.full_range else (16, 255 / 219)
        return np.column_stack([np.eye(3) * gain, [-black * gain] * 3]).astype(np.float32)
    red, blue = _RED_AND_BLUE_WEIGHTS[colour.matrix]
    luma = np.array([red, 1 - red - blue, blue])
    to_yuv = [luma, ([0, 0, 1] - luma) / (2 - 2 * blue), ([1, 0, 0] - luma) / (2 - 2 * red)]
    black, steps = (0, [255, 255, 255]) if colour.full_range else (16, [219, 224, 224])
    linear = np.linalg.inv(to_yuv) * 255 / steps
    return np.column_stack([linear, -linear @ [black, 128, 128]]).astype(np.float32)


@cache
def plane_shapes(layout: str, size: Size) -> tuple[tuple[int, int], ...]:
    """The shape of each plane, as rows and bytes per row."""
    shapes: dict[int, tuple[int, int]] = {}
    for channel in LAYOUTS[layout]:
        width, height = channel.size(size)
        shapes[channel.plane] = max(
            shapes.get(channel.plane, (0, 0)), (height, width * channel.step)
        )
    return tuple(shapes.values())


@cache
def _byte_count(layout: str, size: Size) -> int:
    return sum(rows * pitch for rows, pitch in plane_shapes(layout, size))


def check_size(name: str, width: int, height: int) -> None:
    if not (0 < width <= MAX_SIDE and 0 < height <= MAX_SIDE):
        raise ViewfinderError(
            f"{name} is {width} x {height} pixels, and a side must be 1 to {MAX_SIDE}. Resize it."
        )


def layout_of_image(channels: str, dtype: str, shape: tuple[int, ...]) -> str:
    """The layout of a caller's array. Raises if that is no picture."""
    layout = RGB_LAYOUTS.get(channels.lower())
    if layout is None:
        raise ViewfinderError(f"channels is {channels!r}. Use 'rgb', 'bgr' or 'gray'.")
    depth = () if layout == "gray" else (3,)
    if dtype != "uint8" or len(shape) < 2 or shape[2:] != depth:
        given = "None" if dtype == "None" else f"{dtype} of shape {shape}"
        wanted = "(height, width, 3)" if depth else "(height, width)"
        raise ViewfinderError(f"The image is {given}. Pass a uint8 array of shape {wanted}.")
    check_size("The image", shape[1], shape[0])
    return layout


class Resident(Protocol):
    """A frame's planes in a GPU's memory."""

    def download(self) -> Bytes:
        """The planes, back to back."""

    def download_bands(self, step: int, rows: int) -> Bytes:
        """As `Frame.bands`."""


@dataclass(slots=True, eq=False)
class Frame:
    """A picture, and where and when it was taken.

    Its source fills the fields in. Nobody changes it or its pixels once it has been handed on.
    """

    planes: tuple[Bytes, ...]  # each of `plane_shapes`, with any row pitch
    layout: str
    stored_size: Size
    colour: Colour = Colour()  # noqa: RUF009
    rotation: int = 0  # degrees clockwise that stand the picture up
    source: str = ""
    number: int = 0
    time: float = 0.0  # seconds from the start of the source
    arrival: float | None = None  # time.perf_counter() when a live frame was taken, or came
    clock: float | None = None  # the same moment, in seconds since 1970
    read_seconds: float = 0.0  # what reading and decoding it took
    shot: int = 0  # changes when a frame does not follow the last: a seek, the next picture
    pixel_aspect: float = 1.0  # width over height of a stored pixel
    block: Bytes | None = None  # set where the planes lie back to back in one allocation
    resident: Resident | None = None  # in place of `planes`, for a frame that is on a GPU
    flipped: bool = False  # left to right, after `rotation`
    is_replayed: bool = False  # from a file that stands in for a camera

    @classmethod
    def from_image(cls, image: Bytes, channels: str) -> "Frame":
        """A frame over a caller's array, which is copied only if its pixels are scattered."""
        array = np.asarray(image)
        dtype = "None" if image is None else array.dtype.type.__name__
        layout = layout_of_image(channels, dtype, array.shape)
        height, width = array.shape[:2]
        return cls((np.ascontiguousarray(array).reshape(height, -1),), layout, (width, height))

    @property
    def size(self) -> Size:
        """The size of the upright picture, in whose pixels all results are given."""
        width, height = self.stored_size
        return (height, width) if self.rotation % 180 else (width, height)

    @property
    def shown_size(self) -> Size:
        """`size` in square pixels."""
        width = min(max(round(self.stored_size[0] * self.pixel_aspect), 1), MAX_SIDE)
        return (self.stored_size[1], width) if self.rotation % 180 else (width, self.stored_size[1])

    @property
    def is_live(self) -> bool:
        return self.arrival is not None

    @property
    def channels(self) -> tuple[Channel, ...]:
        return LAYOUTS[self.layout]

    @property
    def to_stored(self) -> Affine:
        return upright_to_stored(self.stored_size, self.rotation, self.flipped)

    @property
    def shapes(self) -> tuple[tuple[int, int], ...]:
        """The rows of each plane, and the bytes of a row."""
        return plane_shapes(self.layout, self.stored_size)

    @property
    def nbytes(self) -> int:
        return _byte_count(self.layout, self.stored_size)

    def texels(self, channel: Channel) -> Bytes:
        """A [height, width, step] view in which `channel` is component `channel.offset`."""
        width, height = channel.size(self.stored_size)
        return self.planes[channel.plane][:, : width * channel.step].reshape(height, width, -1)

    def packed(self, block: Bytes | None = None) -> "Frame":
        """A copy whose planes lie back to back in `block`, by default a new one."""
        copy = self.over(np.empty(self.nbytes, np.uint8) if block is None else block)
        for target, plane in zip(copy.planes, self.planes, strict=True):
            np.copyto(target, plane)
        return copy

    def bands(self, step: int, rows: int) -> Bytes:
        """The first `rows` of every `step` rows of the first plane, as [bands, rows, bytes]."""
        if self.resident:
            return self.resident.download_bands(step, rows)
        count = len(plane := self.planes[0]) // step
        return plane[: count * step].reshape(count, step, -1)[:, :rows]

    def on_host(self) -> "Frame":
        return self.over(self.resident.download()) if self.resident else self

    def without_pixels(self) -> "Frame":
        return replace(self, planes=(), block=None, resident=None)

    def over(self, block: Bytes) -> "Frame":
        """The same frame, with its planes back to back in `block`. Nothing is copied."""
        planes, start = [], 0
        for rows, pitch in self.shapes:
            planes.append(block[start : start + rows * pitch].reshape(rows, pitch))
            start += rows * pitch
        return replace(self, planes=tuple(planes), block=block, resident=None)
