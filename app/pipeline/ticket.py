"""A batch in flight, and its way from the stages' outputs to results: tracks, counts, cascades."""

import time
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..analytics.redaction import without_the_extra
from ..analytics.tracking import Update, follow_all
from ..core.events import Count, Event
from ..core.frame import Frame
from ..core.objects import Objects
from ..core.places import Places
from ..core.registry import LOADED
from ..core.scene import Redaction
from ..engines.built import BuiltModel
from ..engines.overflow import note_overflow
from ..runtime.contract import Criteria, Seconds, Upload, add_seconds
from ..tasks.contract import Output, boxes_to_hide
from .cascade import Cascade, Seen
from .result import Result
from .stream_state import StreamState

if TYPE_CHECKING:
    from .inference_slot import InferenceSlot


class Job(NamedTuple):
    """A frame, and the state of the source that it is from."""

    frame: Frame
    state: StreamState
    places: Places = ()
    called: float | None = None  # time.perf_counter() when a program handed the frame in


class Order(NamedTuple):
    """What is to be done with a batch."""

    models: Sequence[BuiltModel]
    criteria: Sequence[Criteria]  # by model
    cascades: Mapping[str, Cascade]
    redacted: dict[str, frozenset[int]] | None  # the classes to hide, by model
    refuses_nan: bool


class Collected(NamedTuple):
    frames: list[Frame]  # as they were uploaded, and so never a caller's own array
    outputs: list[Output]  # by stage
    upload_seconds: Seconds
    upload: Upload | None  # if a cascade is yet to take its crops from it


class Counted(NamedTuple):
    events: tuple[Event, ...]
    counts: Mapping[str, Count]


class Ticket:
    """A batch in flight. The tickets of one source must be redeemed in their order."""

    def __init__(self, slot: "InferenceSlot", jobs: Sequence[Job], order: Order) -> None:
        self.jobs, self.order = jobs, order
        self.outcome: Collected | BaseException | None = None
        self._slot, self._start = slot, time.perf_counter()

    def wait(self) -> None:
        if self.outcome is None:
            with self._slot.lock:
                if self.outcome is None:
                    self._slot.collect()

    def result(self) -> list[Result]:
        """Wait for the batch, and give a result for each job."""
        self.wait()
        if isinstance(self.outcome, BaseException):
            raise self.outcome
        assert self.outcome
        frames, outputs, seconds, upload = self.outcome
        for built, output in zip(self.order.models, outputs, strict=True):
            for frame, count in zip(frames, output.invalid, strict=True):
                if count and self.order.refuses_nan:
                    raise note_overflow(built, frame)
            add_seconds(seconds, output.seconds)
        redactions: Sequence[Redaction | None] = [None] * len(frames)
        if (redacted := self.order.redacted) is not None:
            redactions = self._redactions(frames, outputs, redacted)
            outputs = [*map(_as_reported, outputs, self.order.criteria, self.order.models)]
        found, counted = self._tracked(frames, outputs)
        if upload:
            self._classify(upload, found, seconds)
        shares = {step: spent / len(frames) for step, spent in seconds.items()}
        classified = [output.classifications for output in outputs if output.classifications]
        now = time.perf_counter()
        return [
            Result(
                frame,
                objects,
                {"decode": frame.read_seconds, **shares},
                now - (frame.arrival or job.called or self._start),  # a file is read ahead
                classifications=tuple(one for own in classified for one in own[index]),
                events=counted[index].events,
                counts=counted[index].counts,
                redaction=redactions[index],
            )
            for index, (job, frame, objects) in enumerate(
                zip(self.jobs, frames, found, strict=True)
            )
        ]

    def _redactions(
        self, frames: list[Frame], outputs: list[Output], redacted: dict[str, frozenset[int]]
    ) -> list[Redaction]:
        is_blind = not outputs or any(plugin.has_failed and plugin.stages for plugin in LOADED)
        redactions = []
        for index, (job, frame) in enumerate(zip(self.jobs, frames, strict=True)):
            boxes = [np.empty((0, 4), np.float32)]
            for output, criteria in zip(outputs, self.order.criteria, strict=True):
                boxes.append(boxes_to_hide(output.objects[index], criteria))
                if output.unlisted is not None:
                    boxes.append(output.unlisted)
            hidden = job.state.redactor.update(frame, np.concatenate(boxes))
            redactions.append(Redaction(redacted, hidden, is_blind))
        return redactions

    def _classify(self, upload: Upload, found: list[dict[str, Objects]], seconds: Seconds) -> None:
        """Run the cascades, whose stages are idle even if the slot has begun another batch."""
        with self._slot.lock, self._slot.backend.push_context():
            for index, stage in enumerate(self._slot.stages):  # none, if it has been closed
                if cascade := self.order.cascades.get(stage.name):
                    memories = (job.state.memories[stage.name] for job in self.jobs)
                    seen = [*map(Seen, upload.images, found, memories)]
                    spoilt = cascade.classify(stage, self.order.criteria[index], seen, seconds)
                    if spoilt and self.order.refuses_nan:
                        raise note_overflow(self.order.models[index], spoilt.frame)

    def _tracked(
        self, frames: list[Frame], outputs: list[Output]
    ) -> tuple[list[dict[str, Objects]], dict[int, Counted]]:
        """Each frame's objects by model, with ids where the criteria ask, and what they passed."""
        states = [job.state for job in self.jobs]
        found: list[dict[str, Objects]] = [{} for _ in frames]
        counted = dict[int, Counted]()
        for indices in _rounds(states):
            for index in indices:
                states[index].move_to(frames[index])
            for output, criteria in zip(outputs, self.order.criteria, strict=True):
                model, objects = output.objects[0].model, [output.objects[i] for i in indices]
                if criteria.track:
                    updates = [
                        Update(states[i].tracker(model, frames[i]), own, frames[i].time)
                        for i, own in zip(indices, objects, strict=True)
                    ]
                    objects = follow_all(updates, criteria.score)
                for index, own in zip(indices, objects, strict=True):
                    found[index][model] = own
                    if not criteria.track:
                        states[index].stop_tracking(model)
            for index in indices:  # before a later frame of the source moves its tracks on
                counted[index] = _counted(self.jobs[index], frames[index], found[index])
        return found, counted


def _counted(job: Job, frame: Frame, found: dict[str, Objects]) -> Counted:
    counter = job.state.counter
    if not (job.places or counter.counts):
        return Counted((), {})
    events = counter.update(job.places, frame, found.values(), job.state.alive)
    return Counted(events, counter.counts)


def _as_reported(output: Output, criteria: Criteria, model: BuiltModel) -> Output:
    if not criteria.redacted:
        return output
    count = model.settings.count if model.settings.tiles else model.most_objects
    objects = [without_the_extra(own, criteria, count) for own in output.objects]
    return output._replace(objects=objects)


def _rounds(states: Sequence[StreamState]) -> list[list[int]]:
    """The jobs' indices: each source's first job, then each one's second, and so on."""
    rounds: dict[int, list[int]] = {}
    earlier: dict[StreamState, int] = {}
    for index, state in enumerate(states):
        earlier[state] = number = earlier.get(state, -1) + 1
        rounds.setdefault(number, []).append(index)
    return [*rounds.values()]
