"""A model run on a few of the user's frames, noting what each of its networks is given."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..capture.pictures import Pictures
from ..capture.source import Source
from ..catalog.model import Model
from ..core.frame import Floats, Frame
from ..core.objects import Objects
from ..core.progress import Progress
from ..core.registry import refuse_failed_stages
from ..engines.built import BuiltModel
from ..runtime.cpu.backend import CpuBackend
from ..tasks.contract import Stage
from .model_group import ModelGroup
from .result import Result
from .stream_state import StreamState

_ROWS_A_FRAME = 12  # of a head's, which come best first
_LIVE_STEP = 0.3  # seconds


class CalibrationInputs(NamedTuple):
    found: list[Objects]
    inputs: dict[tuple[str, str], list[Floats]]  # rows, by the part's name and its head's, or ""


def spread_frames(source: Source, count: int, progress: Progress) -> list[Frame]:
    """From all over the source."""
    if isinstance(source, Pictures) and len(source.files) > count:
        chosen = np.linspace(0, len(source.files) - 1, count).round().astype(int)
        source = Pictures(source.name, [source.files[index] for index in chosen])
    frames = []
    for frame in _spread(source, count):
        frames.append(frame)
        progress(f"Reading {source.name}", len(frames) / count)
    return frames


def _spread(source: Source, count: int) -> Iterator[Frame]:
    has_length = source.duration and not source.live
    step = (source.duration or 0) / count if has_length else _LIVE_STEP
    step, last = 0 if isinstance(source, Pictures) else step, None
    for index in range(count):
        if has_length and index and step > 2:  # further than decoding on would pay
            source.seek(index * step)
        frames = iter(source.read, None)
        due = (f for f in frames if last is None or f.time >= index * step - 1 / (source.rate or 1))
        if (last := next(due, None)) is None:
            return
        yield last


def alone(model: Model) -> Model:
    """The model out of any cascade, so that it runs on whole frames."""
    return replace(model, settings=replace(model.settings, on=None, on_classes=None))


def find(group: ModelGroup, frames: Sequence[Frame], progress: Progress) -> list[Objects]:
    """Its one model's objects, with each frame taken by itself."""
    [stage], found = group.stages, list[Objects]()
    stage.criteria = stage.criteria._replace(track=False)
    for frame in frames:
        progress(f"Running {stage.name} in {group.precision.upper()}", len(found) / len(frames))
        result = group.process(replace(frame, arrival=None), StreamState())
        found.append(
            _as_objects(result, stage) if result.classifications else result.objects[stage.name]
        )
    refuse_failed_stages()
    return found


def _as_objects(result: Result, stage: Stage) -> Objects:
    """A classifier's best class as an object that fills the frame, so that it can be compared."""
    best = result.classifications[0]
    return replace(
        result.objects[stage.name],
        boxes=np.array([[0, 0, *result.size]], np.float32),
        scores=np.array([best.score], np.float32),
        classes=np.array([best.class_id], np.int32),
    )


def record_inputs(model: Model, frames: Sequence[Frame], progress: Progress) -> CalibrationInputs:
    """In FP32 on the CPU, which is the reference."""
    rows = defaultdict[Path, list[Floats]](list)

    def note(folder: Path, batch: Floats) -> None:
        rows[folder].extend(batch[:_ROWS_A_FRAME].copy())

    backend = CpuBackend(observer=note)
    with ModelGroup(backend, [model], "fp32", progress, diagnostic=True) as group:
        found, [built] = find(group, frames, progress), group.built_models
    return CalibrationInputs(found, {key: rows[folder] for key, folder in folders(built).items()})


def folders(built: BuiltModel) -> dict[tuple[str, str], Path]:
    """Of each network's build, in the order that they run."""
    found = folders(built.detector) if built.detector else {}
    heads = sorted(path.name for path in built.network.iterdir() if path.is_dir())
    return found | {(built.model.name, h): built.network / h for h in ("", *heads)}
