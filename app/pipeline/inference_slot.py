"""What it takes to have one batch in flight: one of each stage, and a ticket for the results."""

import threading
import time
from collections.abc import Sequence
from typing import NamedTuple

from ..analytics.tracking import Update, follow_all
from ..core.errors import ViewfinderError
from ..core.frame import Frame
from ..core.geometry import Rect
from ..core.objects import Objects
from ..engines.built import BuiltModel
from ..engines.overflow import note_overflow
from ..runtime.contract import Backend, Criteria, Seconds, Slot, Stream, add_seconds
from ..tasks import make_stage
from ..tasks.contract import Output, Stage
from .result import Result
from .stream_state import StreamState

CLOSED = "This pipeline is closed. Open a new one."


class Job(NamedTuple):
    """A frame, and the state of the source that it is from."""

    frame: Frame
    state: StreamState


class InferenceSlot:
    """The stages for one batch in flight. Any thread may use or close it, while it holds `lock`.

    Whoever needs a slot that is still busy collects its batch for the ticket's holder. So a ticket
    that is kept for long, or dropped, holds nobody up.
    """

    def __init__(self, backend: Backend) -> None:
        self.backend, self.lock = backend, threading.Lock()
        self.stages: list[Stage] = []
        self.ticket: Ticket | None = None  # of the batch in flight
        self._streams: list[Stream] = []
        self._is_closed = False

    def add(self, built: BuiltModel) -> None:
        """Load a stage. Each has a stream of its own, so on a GPU they run side by side."""
        self._streams.append(self.backend.stream())
        self.stages.append(make_stage(self._streams[-1], built))

    def launch(self, ticket: "Ticket") -> None:
        if self._is_closed:
            raise ViewfinderError(CLOSED)
        self.collect()
        frame, state = ticket.jobs[0]
        with self.backend.push_context():
            self._upload = self.backend.upload([job.frame for job in ticket.jobs])
            slots = [Slot(image, Rect(0, 0, *image.frame.size)) for image in self._upload.images]
            for stage, criteria in zip(self.stages, ticket.criteria, strict=True):
                if stage.remembers:
                    state.move_to(frame)
                stage.submit(slots, criteria, state.memories[stage.name] if stage.remembers else {})
        self.ticket = ticket

    def collect(self) -> None:
        """Wait for the batch in flight, if there is one, and leave its outputs with its ticket."""
        ticket, self.ticket = self.ticket, None
        if ticket is None:
            return
        try:
            with self.backend.push_context():
                seconds = self._upload.timings()  # while the GPU is busy
                outputs = [stage.collect() for stage in self.stages]
            ticket.outcome = _Collected([i.frame for i in self._upload.images], outputs, seconds)
        except BaseException as error:
            ticket.outcome = error
            if not isinstance(error, Exception):
                raise
        finally:
            del self._upload

    def interrupt(self) -> None:
        """Needs no lock."""
        for stream in self._streams:
            stream.interrupt()

    def close(self) -> None:
        self.collect()
        self._is_closed, self.stages = True, []
        with self.backend.push_context():
            while self._streams:
                self._streams.pop().close()


class _Collected(NamedTuple):
    frames: list[Frame]  # as they were uploaded, and so never a caller's own array
    outputs: list[Output]  # by stage
    upload_seconds: Seconds


class Ticket:
    """A batch in flight. The tickets of one source must be redeemed in their order."""

    def __init__(
        self,
        slot: InferenceSlot,
        jobs: Sequence[Job],
        criteria: Sequence[Criteria],
        checked: Sequence[BuiltModel],
    ) -> None:
        """Values that are not numbers are an error for the `checked` models: all, or none."""
        self.jobs, self.criteria = jobs, criteria
        self.outcome: _Collected | BaseException | None = None
        self._slot, self._checked, self._start = slot, checked, time.perf_counter()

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
        frames, outputs, seconds = self.outcome
        for built, output in zip(self._checked, outputs, strict=False):
            for frame, count in zip(frames, output.invalid, strict=True):
                if count:
                    raise note_overflow(built, frame)
        for output in outputs:
            add_seconds(seconds, output.seconds)
        shares = {step: spent / len(frames) for step, spent in seconds.items()}
        found, now = self._tracked(frames, outputs), time.perf_counter()
        return [
            Result(
                frame,
                objects,
                {"decode": frame.read_seconds, **shares},
                now - (frame.arrival or self._start),  # a file's frames are read ahead
            )
            for frame, objects in zip(frames, found, strict=True)
        ]

    def _tracked(self, frames: list[Frame], outputs: list[Output]) -> list[dict[str, Objects]]:
        """Each frame's objects by model, with ids where the criteria ask for those."""
        states = [job.state for job in self.jobs]
        found: list[dict[str, Objects]] = [{} for _ in frames]
        for indices in _rounds(states):
            for index in indices:
                states[index].move_to(frames[index])
            for output, criteria in zip(outputs, self.criteria, strict=True):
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
        return found


def _rounds(states: Sequence[StreamState]) -> list[list[int]]:
    """The jobs' indices: each source's first job, then each one's second, and so on."""
    rounds: dict[int, list[int]] = {}
    earlier: dict[StreamState, int] = {}
    for index, state in enumerate(states):
        earlier[state] = number = earlier.get(state, -1) + 1
        rounds.setdefault(number, []).append(index)
    return [*rounds.values()]
