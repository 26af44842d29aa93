"""Inputs and timing that the benchmarks share."""

import time
from collections.abc import Callable, Mapping
from pathlib import Path

import av
import numpy as np

from tests.support import data
from viewfinder.frame import Bytes, Colour, Frame

WIDTH, HEIGHT = 1920, 1080


def nv12_pictures(count: int, clip: Path | None = None) -> list[Bytes]:
    """Frames from all through a clip, by default the demo, at 1080p: each a [1620, 1920] array."""
    with av.open(str(clip or data.demo_clip())) as container:
        frames = list(container.decode(video=0))
    chosen = frames[:: len(frames) // count][:count]
    return [frame.to_ndarray(width=WIDTH, height=HEIGHT, format="nv12") for frame in chosen]


def five_people() -> list[Bytes]:
    """The demo's middle fifth five times over, from the frames in which it holds one person."""
    return [np.tile(picture[:, 768:1152], 5) for picture in nv12_pictures(40)[23:25]]


def as_frame(nv12: Bytes) -> Frame:
    """With the colour matrix that OpenCV assumes, so that both see the same picture."""
    return Frame((nv12[:HEIGHT], nv12[HEIGHT:]), "nv12", (WIDTH, HEIGHT), Colour("bt601", False))


def race(
    contenders: Mapping[str, Callable[[int], object]], rounds: int, calls: int
) -> dict[str, tuple[float, float]]:
    """Median and 99th percentile in ms. Taking turns, all meet the same clocks and neighbours."""
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    for turn in range(rounds + 1):
        for name, contender in contenders.items():
            for call in range(calls):
                start = time.perf_counter()
                contender(call)
                if turn:  # the first round is the warm-up
                    seconds[name].append(time.perf_counter() - start)
    return {name: tuple(np.percentile(times, [50, 99]) * 1000) for name, times in seconds.items()}
