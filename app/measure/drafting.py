"""Drafting a card by trial: a guess is used only if it finds sane objects in real pictures.

An object is sane if it lies in the picture, and moves along when the picture is shifted. A wrong
layout fails that. Of the pixels that pass, the right ones make the network the most confident.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..catalog.draft import Draft
from ..catalog.labels import any_labels
from ..catalog.model import Model
from ..core.files import counted
from ..core.frame import Bytes, Floats, Frame
from ..core.geometry import Affine, Size, tensor_to_frame
from ..core.progress import Progress
from ..importers import MAX_CLASSES, Pixels
from ..importers.contract import Imported
from ..runtime.contract import Criteria, Selected
from ..runtime.cpu.nms import CpuNms
from ..runtime.cpu.reference import session_of
from ..runtime.cpu.warp import sample_rgb
from .hypotheses import PIXELS, Hypothesis, hypotheses

_CRITERIA = Criteria(score=0.4, overlap=0.45)
_SHIFT = 1 / 8  # of the input's sides: to the right, and up
_SLACK = 0.3  # of the shift, for each edge of a box
_LEAST_SANE = 0.6  # of the objects
_LEAST_INSIDE = 0.75  # of a box's area
_LEAST_SIDE = 2  # pixels
_SURENESS = 8  # the power of a score that counts: wrong pixels find more, but are sure of fewer
_SURE = 0.6  # the score that at least one object must reach
_CLEARLY_BETTER = 1.02  # than a more usual guess
_NEARLY_AS_GOOD = 0.9

RawOutputs = dict[str, Floats]
Runs = dict[Pixels, list[tuple[RawOutputs, RawOutputs]]]  # of each picture, still and shifted


class _Trial(NamedTuple):
    hypothesis: Hypothesis
    pixels: Pixels
    objects: int
    confidence: float


@np.errstate(all="ignore")  # a wrong guess may give boxes of any size
def draft_by_trial(model: Model, frames: Sequence[Frame], progress: Progress) -> Draft | None:
    """The [network] that does best on these frames, or None if none finds sane objects."""
    imported = replace(model, request=model.request._replace(range=(0, 255))).convert()
    runs = _run(imported, frames, partial(progress, f"Trying {model.name} on pictures"))
    every = [run for own in runs.values() for pair in own for run in pair]
    classes = len(any_labels(model.labels)) or _classes_seen(every)
    # Outputs that no picture changes, as those of a file made for a test, cannot move along.
    can_move = any(not np.array_equal(run[name], every[0][name]) for run in every for name in run)
    trials = [
        trial
        for hypothesis in hypotheses(imported, model.importer == "tflite", classes)
        for trial in _trials(hypothesis, runs, can_move)
    ]
    return _draft(trials, has_labels=model.labels is not None) if trials else None


def _run(imported: Imported, frames: Sequence[Frame], report: Callable[[float], None]) -> Runs:
    session, spec, runs = session_of(imported.model), imported.spec, Runs()
    pairs = [[_picture(frame, spec.size, shift) for shift in (0, _SHIFT)] for frame in frames]

    def outputs(picture: Bytes, pixels: Pixels) -> RawOutputs:
        image = _as_input(picture, pixels) * spec.scale + spec.shift
        arrays = session.run(None, {"image": image.astype(np.float32)})
        return {one.tensor: array for one, array in zip(imported.outputs, arrays, strict=True)}

    for pixels in PIXELS:
        report(len(runs) / len(PIXELS))
        runs[pixels] = [(outputs(one, pixels), outputs(moved, pixels)) for one, moved in pairs]
    return runs


def _picture(frame: Frame, size: Size, shift: float) -> Bytes:
    """The whole frame at the input's size. Its edges repeat, so no layout's padding is favoured."""
    moved = Affine(x0=-shift * size[0], y0=shift * size[1])
    return sample_rgb(frame, moved.then(tensor_to_frame(size, frame.size, letterbox=True)), size)


def _as_input(rgb: Bytes, pixels: Pixels) -> Floats:
    black, white = pixels.range
    levels = (rgb[..., ::-1] if pixels.order == "bgr" else rgb) * ((white - black) / 255) + black
    return np.asarray(((levels - (pixels.mean or 0)) / (pixels.std or 1)).transpose(2, 0, 1)[None])


def _classes_seen(runs: Sequence[RawOutputs]) -> int:
    """One more than the highest whole number where a class's number could stand."""
    columns = (
        a[0, :, -1] if a.ndim == 3 else a for run in runs for a in run.values() if a.ndim in (2, 3)
    )
    highest = max(
        (int(c.max()) for c in columns if np.isfinite(c).all() and (c == c.round()).all()),
        default=0,
    )
    return min(max(highest + 1, 1), MAX_CLASSES)


def _trials(hypothesis: Hypothesis, runs: Runs, can_move: bool) -> Iterator[_Trial]:
    """The pixels with which this reading of the outputs gives sane objects."""
    head, size = session_of(hypothesis.head), hypothesis.spec.size
    shift = np.array([size[0], -size[1]] * 2) * (_SHIFT if can_move else 0)
    for pixels in hypothesis.pixels:
        scores, count = list[float](), 0
        for pair in runs[pixels]:
            still, moved = (_objects(head, run, size) for run in pair)
            if still is None or moved is None:
                break
            is_judged, is_sane = _judge(still, moved, shift, size)
            scores, count = (
                scores + still.scores[is_judged & is_sane].tolist(),
                count + is_judged.sum(),
            )
        else:
            if max(scores, default=0) >= _SURE and len(scores) >= _LEAST_SANE * count:
                yield _Trial(
                    hypothesis, pixels, len(scores), float(np.power(scores, _SURENESS).sum())
                )


def _objects(head: Any, outputs: RawOutputs, size: Size) -> Selected | None:
    """With their boxes unclipped. None if the scores are no probabilities of objects."""
    boxes, scores = head.run(
        ["boxes", "scores"], {one.name: outputs[one.name] for one in head.get_inputs()}
    )
    is_mostly_objects = (scores.max(axis=2) > _CRITERIA.score).mean() > 0.5 and scores.shape[1] > 20
    if is_mostly_objects or not 0 <= scores.min() <= scores.max() <= 1.001:
        return None
    nms = CpuNms(boxes[..., :4], scores)
    nms.set_params(_CRITERIA, [(Affine(), size)])
    nms.run()
    return nms.read()[0]._replace(boxes=boxes[0, nms.kept_rows[0], :4])


def _judge(
    still: Selected, moved: Selected, shift: NDArray[np.float64], size: Size
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Which objects can be judged, since the shift leaves them in view, and which are sane."""
    limits = np.array(size * 2)
    inside, expected = still.boxes.clip(0, limits), (still.boxes + shift).clip(0, limits)
    is_plausible = (_area(inside) >= _LEAST_INSIDE * _area(still.boxes)) & (
        inside[:, 2:] - inside[:, :2] >= _LEAST_SIDE
    ).all(axis=1)
    is_near = np.abs(expected[:, None] - moved.boxes.clip(0, limits)) <= _SLACK * np.abs(shift)
    has_twin = (is_near.all(axis=2) & (still.classes[:, None] == moved.classes)).any(axis=1)
    stays = _area(expected) >= _LEAST_INSIDE * _area(inside)
    return stays | ~is_plausible, is_plausible & has_twin


def _area(boxes: Floats) -> Floats:
    return np.asarray((boxes[:, 2:] - boxes[:, :2]).prod(axis=1))


def _draft(trials: Sequence[_Trial], has_labels: bool) -> Draft:
    layouts = [trial.hypothesis.network.get("layout") for trial in trials]
    if "yolov5" in layouts:  # whose objectness would pass for one more class, and a surer one
        trials = [one for one, layout in zip(trials, layouts, strict=True) if layout != "yolov8"]
    most = max(trial.confidence for trial in trials)
    best = next(trial for trial in trials if trial.confidence * _CLEARLY_BETTER >= most)
    hypothesis, pixels = best.hypothesis, best.pixels
    network = {**hypothesis.network, "range": list(pixels.range)}
    if not hypothesis.stage:
        network["order"] = pixels.order
    if pixels.mean:
        network |= {"mean": list(pixels.mean), "std": list(pixels.std)}
    comments = {"": f"Found by trial: these gave {counted(best.objects, 'sane object')}."}
    rivals = [
        trial.pixels
        for trial in trials
        if trial.hypothesis is hypothesis and trial.confidence >= _NEARLY_AS_GOOD * most
    ]
    if others := dict.fromkeys(
        _in_words(one) for one in rivals if _in_words(one) != _in_words(pixels)
    ):
        comments["range"] = f"{'; '.join(others)} did nearly as well: check how it was trained"
    if any(one.order != pixels.order for one in rivals):
        comments["order"] = "the other order did nearly as well"
    if "classes" in network and has_labels:
        del network["classes"]
    elif "classes" in network:
        comments["classes"] = 'as many as were seen; any higher is called "unlabelled"'
    return Draft(network, comments, hypothesis.stage)


def _in_words(pixels: Pixels) -> str:
    return "ImageNet's mean and std" if pixels.mean else str(list(pixels.range))
