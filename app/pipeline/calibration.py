"""Calibrating INT8 on the user's frames, and finding what it costs."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ..capture.source import Source
from ..catalog.model import Model
from ..core.errors import ViewfinderError
from ..core.files import counted, some
from ..core.frame import Frame
from ..core.geometry import sampling
from ..core.progress import Progress
from ..engines.comparison import agreement
from ..engines.int8_ranges import choose_int8_ranges
from ..engines.tuning import Calibration, last_calibration, save_calibration
from ..graph.builder import layer_of
from ..graph.quantisation import quantisable
from ..graph.spec import ModelSpec
from ..runtime.contract import Backend
from ..runtime.cpu.backend import CpuBackend
from ..runtime.cpu.warp import sample_rgb
from .calibration_inputs import CalibrationInputs, alone, find, record_inputs, spread_frames
from .model_group import ModelGroup

MOST_FRAMES, LEAST_FRAMES = 64, 8
_HELD_OUT = 4  # one in so many, from the end: neighbours in a video are all but the same
_THUMBNAIL = 64, 64
_LEAST_CONTRAST = 3  # grey levels of standard deviation


class Footage(NamedTuple):
    frames: list[Frame]
    digest: str


def calibrate(
    models: Sequence[Model], footage: Footage, backend: Backend, progress: Progress
) -> list[str]:
    """Later INT8 builds use it. Says what was done, which is nothing for the same frames."""
    frames, source = footage
    held = len(frames) // _HELD_OUT
    said = []
    for model in map(alone, models):
        if all((last := last_calibration(p)) and last.source == source for p in model.parts):
            continue
        recorded = record_inputs(model, frames[:-held], progress)
        calibrations = [_calibrated(part, recorded, source, progress) for part in model.parts]
        for part, calibration in zip(model.parts, calibrations, strict=True):
            save_calibration(part, calibration)
            said.append(_summary(part, calibration, recorded, len(frames) - held))
        said.append(_cost(model, frames[-held:], backend, progress))
    return said


def usable_frames(source: Source, progress: Progress) -> Footage:
    """Frames from all over a source that show something, each once."""
    usable = {}
    for frame in spread_frames(source, MOST_FRAMES, progress):
        thumbnail = sample_rgb(frame, sampling(_THUMBNAIL, frame.size, "centres"), _THUMBNAIL)
        if np.std(thumbnail, axis=(0, 1)).max() >= _LEAST_CONTRAST:
            usable[thumbnail.tobytes()] = frame
    if len(usable) < LEAST_FRAMES:
        raise ViewfinderError(
            f"{source.name} has {counted(len(usable), 'picture')}, blanks and repeats aside, and "
            f"INT8 needs {LEAST_FRAMES}. Calibrate on footage like what the model will see."
        )
    return Footage(list(usable.values()), hashlib.sha256(b"".join(usable)).hexdigest())


def _calibrated(
    part: Model, recorded: CalibrationInputs, source: str, progress: Progress
) -> Calibration:
    imported = part.convert()
    int8_ranges, left_out = dict[str, float](), list[str]()
    for head, graph in {"": imported.model, **imported.heads}.items():
        report = partial(progress, f"Calibrating {part.name} {head}".strip())
        int8_ranges |= choose_int8_ranges(graph, recorded.inputs[part.name, head], report)
        left_out += (layer_of(node) for node in quantisable(graph) if node.name not in int8_ranges)
    return Calibration(source, int8_ranges, left_out)


def _summary(
    part: Model, calibration: Calibration, recorded: CalibrationInputs, frames: int
) -> str:
    done, left = len(calibration.int8_ranges), calibration.left_out
    said = (
        f"Calibrated {part.name} on {frames} frames: {done} of {done + len(left)} layers in INT8."
    )
    if not all(rows for (name, _), rows in recorded.inputs.items() if name == part.name):
        return f"{said} Nothing was found in them, so the rest had nothing to be calibrated on."
    return said + f" Too sensitive, and left in FP16: {some(left)}." * bool(left)


def _cost(model: Model, frames: Sequence[Frame], backend: Backend, progress: Progress) -> str:
    found, score = [], max(model.settings.score or 0, ModelSpec.score)  # eval's is far lower
    model = replace(model, settings=replace(model.settings, score=score))
    for where, precision in (CpuBackend(), "fp32"), (backend, "int8"):
        with ModelGroup(where, [model], precision, progress) as group:
            found.append(find(group, frames, progress))
    alike = agreement(found[0], found[1], score)
    return f"{model.name} in INT8 against FP32, on other frames: {alike}."
