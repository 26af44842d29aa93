"""What it takes to have one batch in flight: one of each stage, each on its own stream."""

import threading

from ..core.errors import ViewfinderError
from ..core.geometry import Rect
from ..core.objects import Objects
from ..engines.built import BuiltModel
from ..runtime.contract import Backend, Slot, Stream
from ..tasks.contract import Output, Stage
from ..tasks.tiling import Tiled
from .ticket import Collected, Ticket

CLOSED = "This pipeline is closed. Open a new one."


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
        stage = built.task.stage(self._streams[-1], built)
        self.stages.append(Tiled(stage, built) if built.settings.tiles else stage)

    def launch(self, ticket: Ticket) -> None:
        if self._is_closed:
            raise ViewfinderError(CLOSED)
        self.collect()
        frame, state, *_ = ticket.jobs[0]
        with self.backend.push_context():
            self._upload = self.backend.upload([job.frame for job in ticket.jobs])
            slots = [Slot(image, Rect(0, 0, *image.frame.size)) for image in self._upload.images]
            for stage, criteria in zip(self.stages, ticket.order.criteria, strict=True):
                if stage.name in ticket.order.cascades:
                    continue  # its turn comes when the objects have ids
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
                outputs = [
                    _nothing_yet(stage, len(ticket.jobs))
                    if stage.name in ticket.order.cascades
                    else stage.collect()
                    for stage in self.stages
                ]
            frames = [image.frame for image in self._upload.images]
            ticket.outcome = Collected(
                frames, outputs, seconds, self._upload if ticket.order.cascades else None
            )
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


def _nothing_yet(classifier: Stage, frames: int) -> Output:
    none = Objects(model=classifier.name, labels=classifier.labels)
    return Output([none] * frames, [0] * frames, {})
