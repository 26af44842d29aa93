"""YOLOv4-tiny and YOLOv4 in FP16 through the public API, from a 1080p array to detections."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np

from tests.support import data
from viewfinder import Pipeline
from viewfinder.cli import execute
from viewfinder.pipeline.stream_state import StreamState

from .common import (
    added,
    as_frame,
    bare_engine,
    nv12_pictures,
    on_gpu,
    race,
    same_boxes,
    seeded_yolov4,
    timings,
    to_bgr,
)
from .peers import started
from .peers.loops import Polygraphy, UsualLoop
from .rows import FLOOR, ON_GPU, OURS, Figure, Timing, at_most

FRAMES = 32
_COPY, _CAMERA, _PYTORCH = "One copy", "A camera's frame", "PyTorch, CUDA graph"


def measure() -> Iterator[Timing | Figure]:
    yield from _measure("YOLOv4-tiny", data.yolov4_tiny())
    yield from _measure("YOLOv4, seeded", seeded_yolov4())


def _measure(case: str, cfg: Path) -> Iterator[Timing | Figure]:
    pictures = to_bgr(nv12 := nv12_pictures(FRAMES))
    with Pipeline(cfg, backend="tensorrt", nms="iou") as pipeline, ExitStack() as stack:
        group, state, target = pipeline.group, StreamState(), np.empty_like(pictures[0])
        stream = stack.enter_context(closing(group.backend.stream()))
        bare, folder = stack.enter_context(bare_engine(pipeline)), group.built_models[0].network
        arrays = [on_gpu(stream, picture) for picture in pictures]
        queued = [group.backend.pin(as_frame(picture)) for picture in nv12]
        usual, polygraphy = UsualLoop(stream, folder), stack.enter_context(Polygraphy(folder))
        graph = Path(stack.enter_context(tempfile.TemporaryDirectory()), "graph.onnx")
        execute(["convert", str(cfg), "-o", str(graph)])
        pytorch = stack.enter_context(started("pytorch_peer.py", "torch", pictures, graph))
        loops = {
            "The usual loop": lambda call: usual(pictures[call % FRAMES]),
            "Polygraphy": lambda call: polygraphy(pictures[call % FRAMES]),
        }
        contenders = {
            FLOOR: lambda call: bare.run(),
            ON_GPU: lambda call: pipeline(arrays[call % FRAMES], "bgr"),
            OURS: lambda call: pipeline(pictures[call % FRAMES], "bgr"),
            _PYTORCH: pytorch,
            **loops,
            _CAMERA: lambda call: group.process(queued[call % FRAMES], state),
            _COPY: lambda call: np.copyto(target, pictures[call % FRAMES]),
        }
        took = race(contenders, rounds=5, calls=105, run_up=5)
        results = [pipeline(picture, "bgr") for picture in pictures]
        found = {name: [*map(loop, range(FRAMES))] for name, loop in loops.items()}
        found[_PYTORCH] = pytorch.finds(FRAMES)
    camera, copy = added(took, _CAMERA), np.median(took.pop(_COPY))
    del took[_CAMERA]
    yield from timings(case, took, {name: same_boxes(results, own) for name, own in found.items()})
    yield at_most(f"{case}: a GPU array, over the engine", added(took, ON_GPU), 0.15, "{:.3f} ms")
    median, p99 = np.percentile(took[ON_GPU], [50, 99])
    yield at_most(f"{case}: its p99, in medians", p99 / median, 1.5, "{:.2f}")
    what, beside = f"{case}: a NumPy array, over the engine", f" of {copy:.2f} ms"
    yield at_most(what, added(took, OURS) / copy, 0.8, "{:.2f} copies", beside)
    yield at_most(f"{case}: a camera's queued frame, over the engine", camera, 0.15, "{:.3f} ms")
