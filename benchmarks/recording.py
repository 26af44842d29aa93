"""Recording an annotated 1080p file through YOLOv4-tiny, beside the encoder alone."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from tests.support import data
from viewfinder import Pipeline
from viewfinder.capture import open_source
from viewfinder.pipeline.player import Playback
from viewfinder.sinks.encoder import OPTIONS
from viewfinder.sinks.output import Output
from viewfinder.sinks.video import VideoWriter

from .common import HEIGHT, WIDTH, clip
from .rows import Figure, at_least

FRAMES = 690


def measure() -> Iterator[Figure]:
    with Pipeline(data.yolov4_tiny()) as pipeline, tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "annotated.mp4")
        turns = [(_recording_rate(pipeline, path), _encoding_rate(path)) for _ in range(3)]
    ours, alone = np.median(turns, axis=0)
    beside = f": {ours:,.0f} fps against {alone:,.0f}"
    yield at_least("`--record` of a file, of x264 alone", ours / alone, 0.7, "{:.0%}", beside)


def _recording_rate(pipeline: Pipeline, path: Path) -> float:
    """From the first frame's decoding until the file is closed."""
    sources, playback = [open_source(str(clip()))], Playback(FRAMES)
    pipeline.choose_decoders(sources, offline=True)
    pipeline.prepare_for(sources, playback)
    with closing(VideoWriter(Output(path, overwrite=True), 30)) as writer:
        start = time.perf_counter()
        with pipeline.start(sources, [[writer]], playback) as run:
            run.finished.wait()
    return FRAMES / (time.perf_counter() - start)


def _encoding_rate(path: Path) -> float:
    """The same pictures from memory, with the same options and as many threads as x264 likes."""
    with av.open(str(path)) as container:
        frames = [frame.reformat(format="nv12") for frame in container.decode(video=0)]
    for number, frame in enumerate(frames):
        frame.pts, frame.time_base, frame.pict_type = number, Fraction(1, 30), 0
    codec = av.CodecContext.create("libx264", "w")
    codec.width, codec.height, codec.pix_fmt = WIDTH, HEIGHT, "nv12"
    codec.time_base, codec.framerate = Fraction(1, 30), Fraction(30)
    codec.options, codec.thread_type = dict(OPTIONS), "FRAME"
    start = time.perf_counter()
    for frame in *frames, None:
        codec.encode(frame)
    return len(frames) / (time.perf_counter() - start)
