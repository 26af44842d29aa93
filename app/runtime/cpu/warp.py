"""Preprocessing: affine warp, colour conversion, normalisation. The reference for gpu/warp.cu."""

from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ...core.frame import Bytes, Floats, Frame, rgb_matrix
from ...core.geometry import Affine, Rect, Size
from ..contract import Normalisation, Slot

_PILLOWS_FILTERS = {
    "pillow-bilinear": Image.Resampling.BILINEAR,
    "pillow-bicubic": Image.Resampling.BICUBIC,
}


def sample_rgb(frame: Frame, to_frame: Affine, size: Size) -> Bytes:
    """A [height, width, 3] picture whose points `to_frame` maps into the upright frame.

    Sampling comes before colour conversion, so the cost follows `size` and not the frame's.
    """
    to_stored = Affine(x0=0.5, y0=0.5).then(to_frame).then(frame.to_stored)
    sampled: dict[tuple[int, int], Bytes] = {}
    channels = []
    for channel in frame.channels:
        key = channel.plane, channel.step  # interleaved channels are sampled together
        if key not in sampled:
            to_texels = Affine.scaling(1 / channel.span_x, 1 / channel.span_y, -0.5, -0.5)
            sampled[key] = cv2.warpAffine(
                frame.texels(channel),
                np.reshape(to_stored.then(to_texels), (2, 3)),
                size,
                flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
                borderMode=cv2.BORDER_REPLICATE,
            ).astype(np.uint8, copy=False)
        channels.append((sampled[key], channel.offset))
    if frame.layout in ("rgb24", "bgr24") and frame.colour.full_range:  # no arithmetic is needed
        [packed] = sampled.values()
        return (
            packed
            if frame.layout == "rgb24"
            else np.asarray(cv2.cvtColor(packed, cv2.COLOR_BGR2RGB))
        )
    merged = cv2.merge([cv2.extractChannel(*channel) for channel in channels])
    return np.asarray(cv2.transform(merged, rgb_matrix(frame.colour)), np.uint8)


def _resized_by_pillow(slot: Slot, to_frame: Affine, size: Size, kind: Image.Resampling) -> Bytes:
    left, top, width, height = slot.region
    region = sample_rgb(slot.image.frame, Affine(x0=left, y0=top), (width, height))
    corners = np.subtract([to_frame(0, 0), to_frame(*size)], (left, top)).clip(0, (width, height))
    return np.asarray(Image.fromarray(region).resize(size, kind, tuple(corners.flat)))


@lru_cache(maxsize=8)
def _outside(to_frame: Affine, size: Size, region: Rect) -> NDArray[np.bool_] | None:
    columns, rows = np.arange(size[0]) + 0.5, np.arange(size[1])[:, None] + 0.5
    x = to_frame.xx * columns + to_frame.xy * rows + to_frame.x0
    y = to_frame.yx * columns + to_frame.yy * rows + to_frame.y0
    left, top, width, height = region
    outside = (x < left) | (x > left + width) | (y < top) | (y > top + height)
    return outside if outside.any() else None


class CpuWarp:
    def __init__(self, tensor: Floats, normalisation: Normalisation) -> None:
        self._tensor, self._normalisation = tensor, normalisation
        self._size = tensor.shape[3], tensor.shape[2]

    def set_params(self, slots: Sequence[Slot], to_frame: Sequence[Affine]) -> None:
        self._views = list(zip(slots, to_frame, strict=True))

    def run(self, count: int | None = None) -> None:
        scale, shift, padding, resize = self._normalisation
        for planes, (slot, to_frame) in zip(self._tensor[:count], self._views, strict=False):
            if resize in _PILLOWS_FILTERS:
                rgb = _resized_by_pillow(slot, to_frame, self._size, _PILLOWS_FILTERS[resize])
            else:
                rgb = sample_rgb(slot.image.frame, to_frame, self._size)
            for plane, levels in zip(planes, cv2.split(rgb), strict=True):
                np.multiply(levels, np.float32(scale), out=plane)
            if padding is not None:
                outside = _outside(to_frame, self._size, slot.region)
                if outside is not None:
                    np.copyto(
                        planes, np.float32(np.reshape(padding, (-1, 1, 1)) * scale), where=outside
                    )
            if shift:
                planes += shift
