"""Replaying a file through the pipeline that runs live, as fast as it goes."""

import time
from array import array
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing
from typing import Any

import numpy as np

from ..capture.source import Source
from ..frame import Frame
from ..pipeline.ensemble import Ensemble
from ..pipeline.feed import Feed
from ..pipeline.player import Player
from ..pipeline.result import Result
from ..pipeline.run import Run, Sink
from ..progress import Progress, silent
from ..registry import refuse_failed_stages
from . import machine

FORMAT = 1
MAX_PRELOAD_BYTES = 1 << 29
_BUSY = 0.8  # of the wall time; a capture thread that is kept waiting falls well short of it


class Preloaded(Source):
    """The start of a file, decoded and ready to upload."""

    def __init__(self, source: Source, pin: Callable[[Frame], Frame], limit: int | None) -> None:
        self.name = source.name
        self.frames: list[Frame] = []
        self._next = size = 0
        while len(self.frames) != limit and size < MAX_PRELOAD_BYTES and (frame := source.read()):
            self.frames.append(pin(frame))
            size += frame.nbytes
        self.count = len(self.frames)

    def read(self) -> Frame | None:
        self._next += 1
        return self.frames[self._next - 1] if self._next <= len(self.frames) else None

    def seek(self, seconds: float) -> None:
        self._next = 0


class _Stopwatch:
    """The sink that notes each frame's times."""

    def __init__(self, draw: Sink | None) -> None:
        self._draw = draw
        self.steps: dict[str, array[float]] = defaultdict(lambda: array("d"))
        self.latencies = array("d")
        self.objects = 0
        self.start = self.end = time.perf_counter()

    def __call__(self, result: Result) -> None:
        for step, seconds in result.timings.items():
            self.steps[step].append(seconds)
        if self._draw:
            start = time.perf_counter()
            self._draw(result)
            self.steps["render"].append(time.perf_counter() - start)
        self.latencies.append(result.latency)
        self.objects += len(result)
        self.size = result.size
        self.end = time.perf_counter()


def bench(
    source: Source,
    ensemble: Ensemble,
    frames: int | None = None,
    warmup: int = 10,
    preload: bool = False,
    draw: Sink | None = None,
    progress: Progress = silent,
) -> dict[str, Any]:
    """One pass over the source, or `frames` of it over and over. Closes the source."""
    pin, on_gpu = ensemble.backend.pin, ensemble.backend.target.backend == "tensorrt"
    if preload:
        progress("Decoding", None)
        with closing(source):
            source, pin = Preloaded(source, pin, frames), lambda frame: frame

    def replay(activity: str, limit: int | None) -> _Stopwatch:
        # The clock starts before the capture thread does, so nothing is decoded off the clock.
        watch, total = _Stopwatch(draw), limit or source.count
        with Run(Player(Feed(source, pin, repeat=bool(limit))), ensemble, [watch], limit) as run:
            while not run.finished.wait(0.25):
                progress(activity, run.count / total if total else None)
        return watch

    if warmup:
        replay("Warming up", warmup)
        source.seek(0)
    watch = replay("Measuring", frames)
    refuse_failed_stages()
    count, seconds = len(watch.latencies), watch.end - watch.start
    percentiles = np.percentile(watch.latencies, [50, 90, 99, 100]) * 1000
    return {
        "format": FORMAT,
        "source": source.name,
        "size": list(watch.size),
        "models": [stage.name for stage in ensemble.stages],
        "backend": ensemble.backend.target.backend,
        "precision": ensemble.precision,
        "preloaded_frames": source.count if preload else 0,
        "warmup_frames": warmup,
        "frames": count,
        "seconds": seconds,
        "fps": count / seconds,
        "limited_by_decoding": sum(watch.steps["decode"]) > _BUSY * seconds,
        "objects": watch.objects,
        "latency_ms": dict(zip(("p50", "p90", "p99", "max"), percentiles.tolist(), strict=True)),
        "stages_ms": {step: float(np.mean(times)) * 1000 for step, times in watch.steps.items()},
        # A stage allocates once, so what the GPU holds now is the most that it has held.
        "peak_memory_mb": {
            "host": machine.host_memory_mb(peak=True),
            "gpu": machine.gpu_memory_mb() if on_gpu else None,
            "whole_gpu": machine.whole_gpu_memory_mb() if on_gpu else None,
        },
        **machine.describe(ensemble.backend.target),
    }
