"""The build process. Its first argument names its job's file, and it answers in JSON lines."""

import json
import os
import sys
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import onnx

from ..catalog.disk import writing_to_cache
from ..core.errors import ViewfinderError, explain
from ..core.progress import Progress
from ..core.registry import load_origin
from ..graph.batching import can_batch
from ..graph.conventions import as_tuples
from ..graph.precision import as_if_half, keep_in_full
from ..graph.probes import probe_layers
from ..graph.quantisation import tune
from ..importers import Request
from ..tasks.convert import convert
from .batched import for_batches
from .cache import BuildConfig, CheckRecord
from .engine_check import check_inputs
from .mending import Build, RunBuilt, WrongEngine, build_checked


def main() -> None:
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # what native libraries print must not pass for an answer
    threading.Thread(target=_end_with_parent, daemon=True).start()

    def tell(**message: object) -> None:
        answers.write(json.dumps(message) + "\n")

    try:
        with writing_to_cache():
            _build(json.loads(Path(sys.argv[1]).read_text()), tell)
    except WrongEngine as fault:
        tell(wrong=str(fault))
    except Exception as error:
        tell(error=explain(error))
    os._exit(0)  # tearing down a builder takes seconds, and gains nothing


def _end_with_parent() -> None:
    os.read(0, 1)
    os._exit(1)


def _build(job: dict[str, Any], tell: Callable[..., None]) -> None:
    config, folder = BuildConfig(**job["config"]), Path(job["folder"])
    gpu: int | None = job["gpu"]
    for origin in config.plugins:
        load_origin(origin)
    request = Request(*as_tuples(config.request))
    imported = convert(config.importer, lambda role: Path(config.files[role]), request)
    if config.max_batch > 1 and not can_batch(imported.model):
        raise ViewfinderError("Its graph is made for one frame at a time.")
    tell(spec=imported.spec.to_text())
    graphs = {folder: imported.model, **{folder / name: g for name, g in imported.heads.items()}}
    for done, (place, graph) in enumerate(graphs.items()):

        def progress(activity: str, fraction: float | None, done: int = done) -> None:
            tell(fraction=(done + (fraction or 0)) / len(graphs))

        place.mkdir(exist_ok=True)
        if gpu is None:
            frees_rows = place != folder and not config.probes
            build, run_built = cpu_builder(place, frees_rows, config.max_batch)
        else:
            timings = Path(job["timings"])
            build, run_built = gpu_builder(gpu, place, timings, progress, config.max_batch)
        if config.max_batch > 1:
            build, run_built = for_batches(build, run_built, config.max_batch)
        is_reference = gpu is None and config.precision != "fp16" and config.max_batch == 1
        if config.probes or is_reference:  # the first is for `verify`, which judges it itself
            tune(graph, config.in_full, config.int8_ranges)
            if config.probes:
                probe_layers(graph, peaks=config.probes == "all", samples=True)
            build(graph, config.precision)
            record = CheckRecord(config.precision)
        else:
            keep_in_full(graph, config.in_full)
            inputs = check_inputs(graph, imported.spec)
            told = _announcing(build, tell)
            record = build_checked(
                graph, config.precision, config.int8_ranges, inputs, told, run_built
            )
        record.save(place)


def _announcing(build: Build, tell: Callable[..., None]) -> Build:
    def announce_and_build(graph: onnx.ModelProto, precision: str) -> None:
        tell(precision=precision)
        build(graph, precision)

    return announce_and_build


def gpu_builder(
    index: int, folder: Path, timings: Path, progress: Progress, max_batch: int = 1
) -> tuple[Build, RunBuilt]:
    """Two functions: one builds a TensorRT engine into `folder`, and one runs it from there."""
    from ..runtime.gpu import build as engines
    from ..runtime.gpu.device import open_device
    from ..runtime.gpu.trial import run_built

    device = open_device(index)

    def build(graph: onnx.ModelProto, precision: str) -> None:
        device.enter()
        hardware = engines.Hardware(device.capability, device.free_bytes())
        engines.build(graph, precision, hardware, folder, timings, progress, max_batch)

    return build, partial(run_built, device, folder, max_batch=max_batch)


def cpu_builder(
    folder: Path, frees_rows: bool = False, max_batch: int = 1
) -> tuple[Build, RunBuilt]:
    """Functions that build and run a network for ONNX Runtime, where FP16 is simulated."""
    from ..runtime.cpu import network

    def build(graph: onnx.ModelProto, precision: str) -> None:
        if precision == "fp16":
            as_if_half(graph)
        if frees_rows:
            network.free_rows(graph)
        network.build(graph.SerializeToString(), folder)

    return build, partial(network.run_built, folder, max_batch=max_batch)
