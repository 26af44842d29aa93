"""Each piece of tuning, with and without. One that shows no gain here is to be deleted."""

from collections.abc import Callable, Iterator
from contextlib import closing, nullcontext
from unittest.mock import patch

import numpy as np

from viewfinder import Pipeline
from viewfinder.capture import nvdec
from viewfinder.capture.decoding import OFFLINE
from viewfinder.measure.bench import Plan
from viewfinder.runtime.gpu import upload

from .common import nv12_pictures, replay, seeded_yolov4, to_bgr
from .peers.serving import times
from .rig import Rig
from .rows import Figure

_OVERLOAD = 144  # cameras


def measure() -> Iterator[Figure]:
    pictures = to_bgr(nv12_pictures(16))
    with (
        Pipeline(seeded_yolov4(), backend="tensorrt") as pipeline,
        closing(Rig(pipeline.group.backend.gpu)) as rig,
    ):
        yield _compare(
            "A NumPy array's copy on all cores, ms a call",
            lambda: 1000 * np.median(times(lambda n: pipeline(pictures[n % 16], "bgr"), 100)),
            patch.object(upload, "_SWAPPED", {}),
            "{:.2f}",
        )
        yield _compare(
            "Two decoding threads a core for a lone file, fps",
            lambda: replay(pipeline, Plan(1200))["fps"],
            patch.object(OFFLINE, "threads", 0),
        )
        yield _compare(
            f"At most 16 threads in NVDEC, fps of {_OVERLOAD} cameras",
            lambda: rig.play(pipeline, _OVERLOAD, 2)["fps"],
            patch.object(nvdec, "_DECODING", nullcontext()),
            turns=1,
        )


def _compare(
    what: str, run: Callable[[], float], without, form: str = "{:,.0f}", turns: int = 3
) -> Figure:
    tuned, plain = np.median([(run(), without(run)()) for _ in range(turns)], axis=0)
    return Figure(what, f"{form.format(tuned)}; without, {form.format(plain)}")
