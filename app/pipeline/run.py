"""A scheduler's loop on a thread of its own, with the results going to sinks."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import Protocol, runtime_checkable

from ..core.errors import Cancelled, ViewfinderError
from ..core.events import Event
from .player import Player
from .result import Result
from .scheduler import Scheduler

_PATIENCE = 1.0  # seconds, after an interrupt, for a sink that may be stuck on a full pipe

Sink = Callable[[Result], None]
"""Gets each frame's result once, in order, on the inference thread."""


@runtime_checkable
class BoundedSink(Protocol):
    """A sink with a queue. A file waits for its room, so that no other source has to."""

    def room(self) -> int:
        """How many results it can take without waiting."""


@runtime_checkable
class EventSink(Protocol):
    """A sink that also takes the events that no result carries, as at an outage or at the end."""

    def take_events(self, events: Sequence[Event]) -> None: ...


@runtime_checkable
class WatchingSink(Protocol):
    """A sink that reports on its source between frames too."""

    def watch(self, run: "Run", player: Player) -> None:
        """Called once, before the first frame."""


def _as_bounded(sink: object) -> BoundedSink | None:
    return sink if isinstance(sink, BoundedSink) else None  # mypy cannot narrow a Callable


class Run:
    """A scheduler, playing on a thread that takes it over. `sinks` are those of each source.

    Nobody sees a result before `finish` has. `on_change` is called when there is a new one, and at
    the end. With `outlives_sinks`, a live source goes on without a sink that has failed.
    """

    def __init__(
        self,
        scheduler: Scheduler,
        sinks: Sequence[Sequence[Sink]],
        interrupt: Callable[[], None],
        finish: Callable[[Result], Result] | None = None,
        on_change: Callable[[], None] | None = None,
        outlives_sinks: bool = False,
    ) -> None:
        self.players, self.finished = scheduler.players, threading.Event()
        self.error: Exception | None = None
        self._scheduler, self._interrupt = scheduler, interrupt
        self._finish, self._on_change, self._outlives_sinks = finish, on_change, outlives_sinks
        self._sinks = dict(zip(self.players, sinks, strict=True))
        for player, own in self._sinks.items():
            player.rooms = [sink.room for sink in map(_as_bounded, own) if sink]
            player.on_events = partial(self._deliver_events, player)
            sink: object
            for sink in own:
                if isinstance(sink, WatchingSink):
                    sink.watch(self, player)
        self._thread = threading.Thread(target=self._work, name="inference", daemon=True)
        self._thread.start()

    @property
    def stalled_seconds(self) -> float:
        """For how long it has been at one batch. Waiting for frames is no stall."""
        since = self._scheduler.busy_since
        return 0 if since is None else time.perf_counter() - since

    def until_finished(self) -> Iterator[int]:
        """The number of frames done so far, a few times a second."""
        while not self.finished.wait(0.25):
            yield sum(player.count for player in self.players)

    def __enter__(self) -> "Run":
        return self

    def __exit__(self, kind: type[BaseException] | None, *exception: object) -> None:
        """Stop the threads, and raise what stopped them earlier, if anything did.

        If the run had not finished, its models are of no further use.
        """
        if not self.finished.is_set():
            self._interrupt()
        self._scheduler.close()
        self._thread.join(None if kind is None else _PATIENCE)
        if self.error and kind is None:
            raise self.error

    def _work(self) -> None:
        try:
            with closing(self._scheduler.results()) as results:
                for turn, result in results:
                    result = self._finish(result) if self._finish else result
                    if turn.is_new:
                        self._deliver(turn.player, result)
                    turn.player.latest = result
                    if self._on_change:
                        self._on_change()
        except Cancelled:
            pass
        except Exception as error:
            self.error = error
        finally:
            self.finished.set()
            if self._on_change:
                self._on_change()

    def _deliver(self, player: Player, result: Result) -> None:
        for sink in self._sinks[player]:
            try:
                sink(result)
            except ViewfinderError as error:
                self._drop(player, sink, error)

    def _deliver_events(self, player: Player, events: Sequence[Event]) -> None:
        sink: object
        for sink in self._sinks[player]:
            try:
                if isinstance(sink, EventSink):
                    sink.take_events(events)
            except ViewfinderError as error:
                self._drop(player, sink, error)

    def _drop(self, player: Player, sink: object, error: ViewfinderError) -> None:
        """Go on without a sink that has failed, or else raise its error."""
        if not (self._outlives_sinks and player.source.live):
            raise error
        logging.getLogger(__name__).error("%s The picture goes on without it.", error)
        self._sinks[player] = [other for other in self._sinks[player] if other is not sink]
