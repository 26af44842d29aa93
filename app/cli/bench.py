"""`viewfinder bench`."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, closing
from typing import Any

from ..errors import ViewfinderError
from ..files import printable, replacing
from ..measure.bench import bench as measure
from ..pipeline.ensemble import Ensemble
from ..pipeline.sources import open_named
from .console import progress_bar
from .options import backend_of, choice_of
from .outputs import STANDARD_OUTPUT, Outputs

_MEMORY = {"host": "on the host", "gpu": "on the GPU", "whole_gpu": "on the GPU by all programs"}


def bench(options: Namespace) -> None:
    choice = choice_of(options)
    models = choice.models()
    with ExitStack() as stack:
        progress = stack.enter_context(progress_bar())
        source = open_named(options.source, progress)
        if source.live:
            source.close()
            raise ViewfinderError(f"{source.name} is live, and so sets its own pace. Name a file.")
        Outputs(models, source.files).claim("--json", options.json)
        canvas = None
        if options.render:
            from ..render.canvas import Canvas

            canvas = stack.enter_context(closing(Canvas()))
        ensemble = stack.enter_context(
            Ensemble(backend_of(options), models, choice.precision, progress)
        )
        draw = canvas.draw if canvas else None
        report = measure(
            source, ensemble, options.frames, options.warmup, options.preload, draw, progress
        )
        report["hardware"]["renderer"] = canvas and canvas.description

    to_stdout = options.json == STANDARD_OUTPUT
    for name, text in _rows(report):
        print(f"{name:<12} {printable(text)}", file=sys.stderr if to_stdout else sys.stdout)
    if to_stdout:
        print(json.dumps(report, indent=2))
    elif options.json:
        with replacing(options.json) as scratch:
            scratch.write_text(json.dumps(report, indent=2) + "\n")


def _milliseconds(value: float) -> str:
    return f"{value:.{3 if value < 10 else 1}f}"


def _rows(report: dict[str, Any]) -> Iterator[tuple[str, str]]:
    frames, hardware, (width, height) = report["frames"], report["hardware"], report["size"]
    preloaded = f", {count} frames preloaded" if (count := report["preloaded_frames"]) else ""
    yield "Model", f"{' + '.join(report['models'])}, {report['backend']}, {report['precision']}"
    yield "Source", f"{report['source']}, {width} x {height}{preloaded}"
    wall_time = f"{frames:,} frames in {report['seconds']:.2f} s of wall time"
    yield "Frame rate", f"{report['fps']:.1f} fps: {wall_time}"
    yield "Warm-up", f"{report['warmup_frames']} frames, left out"
    latency = (f"{name} {_milliseconds(ms)}" for name, ms in report["latency_ms"].items())
    yield "Latency, ms", f"{', '.join(latency)} (one frame, from upload to objects)"
    for index, (step, ms) in enumerate(report["stages_ms"].items()):
        aside = "  (the capture thread's wait for a frame)" if step == "decode" else ""
        yield "" if index else "Mean a step", f"{step:<12}{_milliseconds(ms):>8} ms{aside}"
    yield "Objects", f"{report['objects'] / frames:.1f} a frame"
    memory = (f"{mb:,.0f} MB {_MEMORY[key]}" for key, mb in report["peak_memory_mb"].items() if mb)
    yield "Peak memory", ", ".join(memory)
    parts = hardware["gpu"], f"{hardware['cpu']} ({hardware['cores']} cores)", hardware["renderer"]
    yield "Hardware", ", ".join(filter(None, parts))
    yield "Versions", ", ".join(f"{name} {number}" for name, number in report["versions"].items())
