"""Writing and reading videos, and making frames, without the product's own code for it."""

import gc
import math
import struct
import time
from contextlib import contextmanager
from fractions import Fraction
from itertools import islice

import av
import numpy as np

from viewfinder.capture.source import Source
from viewfinder.frame import Frame, plane_shapes

_FFMPEG_SPACES = {"bt601": ("ITU601", 6), "bt709": ("ITU709", 1)}


def write_video(
    path,
    pictures,
    rate=30,
    times=None,
    layout="yuv420p",
    matrix="bt601",
    full_range=False,
    b_frames=False,
    pixel_aspect=1,
    codec=None,
):
    """From RGB pictures; lossless unless it has B-frames. `times` are milliseconds."""
    space, tag = _FFMPEG_SPACES[matrix]
    with av.open(str(path), "w") as container:
        stream = container.add_stream(
            codec or ("ffv1" if path.suffix == ".mkv" else "libx264"), rate=rate
        )
        h264 = {"g": "25", "bf": "3", "b_strategy": "0"} if b_frames else {"qp": "0", "g": "10"}
        codec = stream.codec_context
        codec.options = h264 if codec.name == "libx264" else {}
        codec.sample_aspect_ratio = Fraction(pixel_aspect)
        codec.height, codec.width = pictures[0].shape[:2]
        codec.pix_fmt, codec.colorspace, codec.color_range = layout, tag, 1 + full_range
        codec.time_base = Fraction(1, 1000) if times else 1 / Fraction(rate)
        for number, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(picture, "rgb24").reformat(
                format=layout,
                dst_colorspace=space,
                src_color_range=2,
                dst_color_range=1 + full_range,
            )
            frame.pts, frame.time_base = times[number] if times else number, codec.time_base
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def tag_rotation(path, degrees):
    """Write a clockwise rotation into an MP4's track header, as phones do."""
    content = bytearray(path.read_bytes())
    cos, sin = (round(f(math.radians(degrees))) << 16 for f in (math.cos, math.sin))
    struct.pack_into(">5i", content, content.rindex(b"tkhd") + 44, cos, sin, 0, -sin, cos)
    path.write_bytes(content)
    return path


def read_video(path, layout="rgb24", step=1, count=None):
    """Each frame's time and pixels."""
    with av.open(str(path)) as container:
        frames = islice(container.decode(video=0), 0, count and count * step, step)
        return [(frame.time, frame.to_ndarray(format=layout)) for frame in frames]


def noise_frame(layout, size, seed=0, **fields):
    """Smooth noise, with rows further apart than they are long."""
    random = np.random.default_rng(seed)
    planes = []
    for rows, width in plane_shapes(layout, size):
        down = np.sin(np.arange(rows)[:, None] / 5 + random.random())
        waves = 128 + 90 * down * np.cos(np.arange(width + 7) / 13)
        planes.append((waves + random.integers(-20, 20, waves.shape)).astype("u1")[:, :width])
    return Frame(tuple(planes), layout, size, **fields)


class PacedSource(Source):
    """Gives a picture again and again, taking `seconds` each time, as a camera or a slow file."""

    name = "paced"

    def __init__(self, picture, seconds, live, count=None):
        self.live, self.count, self.rate = live, count, 1 / seconds
        self.given, self.closed = 0, False
        self._frame = Frame.from_image(picture, "rgb")

    def read(self):
        if self.given == self.count:
            return None
        time.sleep(1 / self.rate)
        frame, number = self._frame, self.given
        self.given += 1
        return Frame(frame.planes, frame.layout, frame.size, number=number, time=number / self.rate)

    def seek(self, seconds):
        self.given = int(seconds * self.rate)

    def close(self):
        self.closed = True


@contextmanager
def counting_decoders():
    """Gives how many more there are than at first. The garbage collector frees none meanwhile."""

    def count():
        return sum(type(thing) is av.VideoCodecContext for thing in gc.get_objects())

    gc.collect()
    gc.disable()
    try:
        before = count()
        yield lambda: count() - before
    finally:
        gc.enable()
