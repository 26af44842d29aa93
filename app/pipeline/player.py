"""When each frame of one source has its turn: at once, or at its own time, with the controls."""

import threading
import time
from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import partial
from typing import NamedTuple

from ..analytics.tracking import Ids
from ..capture.source import Source
from ..core.errors import explain
from ..core.events import Event
from ..core.frame import Frame
from ..core.places import Places
from .frame_queue import READ_AHEAD, FrameQueue
from .result import Result
from .stream_state import StreamState
from .ticket import Job

_MAX_LAG = 0.1  # seconds; after a longer delay playback goes on from there, and does not rush
_FULL_SINK_SECONDS = 0.005  # between looks at a sink that had no room
_OUTAGE_SECONDS = 0.5  # between looks at whether a camera has gone, while a zone has visitors


class Playback(NamedTuple):
    """How sources are played. By default a file is played once, as fast as it goes."""

    limit: int | None = None  # frames of each source
    realtime: bool = False  # a file keeps its own pace
    loop: bool = False  # a file starts over at its end
    interactive: bool = False  # the end of a source is only a pause, and so is its failure
    stride: int = 1  # one frame in so many is taken
    places: Callable[[Source], Places] = lambda source: ()  # the lines and zones of each
    ids: Ids | None = None  # that all sources share; else each numbers its tracks from 1


class Turn(NamedTuple):
    player: "Player"
    job: Job
    is_new: bool  # False when the last frame is only shown anew, so sinks must not see it


class Player:
    """One source of a scheduler, which calls `take` and `done`. The controls are for any thread.

    It takes over the source. `wake` is called whenever `take` may have something new to give.
    """

    def __init__(
        self,
        source: Source,
        playback: Playback,
        pin: Callable[[Frame], Frame],
        wake: Callable[["Player"], None],
        read_ahead: int = READ_AHEAD,
    ) -> None:
        self.count = 0  # of the frames that are done
        self.latest: Result | None = None
        self.error: Exception | None = None  # that has ended the source
        self.ended: float | None = None  # time.perf_counter() when its last frame was done
        self.retry_at: float | None = None  # the same clock, if `take` is only waiting for it
        self.rooms: list[Callable[[], int]] = []  # how many results each bounded sink can take
        # Gets the events that come with no frame, when an outage or the end closes visits.
        self.on_events: Callable[[Sequence[Event]], None] = lambda events: None
        self.paused = False
        self._playback, self._pin, self._read_ahead = playback, pin, read_ahead
        self._wake, self._lock = partial(wake, self), threading.Lock()
        self._taken = self._in_flight = 0
        self._zero = 0.0  # the clock's reading at which the source's time was 0
        self._state = StreamState(playback.ids)
        self._start(source)

    def _start(self, source: Source) -> None:
        self.places = self._playback.places(source)  # any thread may replace them
        self._upcoming: Frame | None = None
        self._current: Frame | None = None
        self._seek: float | None = None
        self._steps, self.error = 0, None
        self._has_ended = self._is_seeking = self._wants_refresh = False
        loop = self._playback.loop and not (self._playback.interactive and source.is_still)
        self.queue: FrameQueue = FrameQueue(
            source, self._pin, self._wake, loop, self._read_ahead, self._playback.stride
        )

    @property
    def source(self) -> Source:
        return self.queue.source

    @property
    def frame(self) -> Frame | None:
        """The last to have had its turn, as the models saw it."""
        return self._current

    @property
    def failure(self) -> str | None:
        """Why the source has ended, for people."""
        return explain(self.error) if self.error else None

    @property
    def is_over(self) -> bool:
        """Whether its last frame is done."""
        has_no_more = self._has_ended and not self._playback.interactive
        return not self._in_flight and (has_no_more or self._taken == self._playback.limit)

    def pause(self, paused: bool) -> None:
        with self._lock:
            if self.paused:
                self.queue.excuse_gap()
            self.paused = paused
        self._wake()

    def step(self) -> None:
        self.pause(True)
        with self._lock:
            self._steps += 1
        self._wake()

    def seek(self, seconds: float) -> None:
        with self._lock:
            self._seek = seconds
        self._wake()

    def refresh(self, forget: bool = False) -> None:
        """Have the last frame processed again, as after a change of threshold or of models."""
        with self._lock:
            self._wants_refresh = True
            if forget:
                self._state = self._state.for_other_models()
        self._wake()

    def play(self, source: Source) -> FrameQueue:
        """Go over to another source. The last one's queue is the caller's to close."""
        with self._lock:
            previous, self._state, self.paused = self.queue, StreamState(self._state.ids), False
            self._start(source)
        return previous

    def stop(self) -> None:
        """Begin to close, and let go of the frames, which would wait for the garbage collector."""
        self.queue.stop()
        self._upcoming = self._current = None

    def close(self) -> None:
        self.queue.close()
        self._upcoming = self._current = None

    def take(self, may_overlap: bool) -> Turn | None:
        """The next turn, if one is due. Only a file at full speed gets several at a time."""
        self.retry_at = None
        if self._taken == self._playback.limit:
            return None
        is_offline = not (self._playback.realtime or self._playback.interactive or self.source.live)
        if self._in_flight and not (may_overlap and is_offline):
            return None
        if not self.source.live and any(room() <= self._in_flight for room in self.rooms):
            self.retry_at = time.perf_counter() + _FULL_SINK_SECONDS
            return None
        with self._lock:
            turn = self._next_turn()
        if turn:
            self._taken += turn.is_new
            self._in_flight += 1
        elif self.source.live and self._state.counter.has_visitors:
            self.retry_at = time.perf_counter() + _OUTAGE_SECONDS
            if self.source.offline:
                self.end_visits("outage")
        return turn

    def done(self, turn: Turn) -> None:
        self._in_flight -= 1
        self.count += turn.is_new

    def end_visits(self, reason: str) -> None:
        with self._lock:
            events = self._state.counter.end_visits(reason)
        if events:
            self.on_events(events)

    def _next_turn(self) -> Turn | None:
        # Each seek shows its frame before a newer one begins, so that dragging shows.
        if self._seek is not None and not self._is_seeking:
            self.queue.seek(self._seek)
            self._seek, self._upcoming, self._steps = None, None, 1
            self._has_ended, self._is_seeking = False, True
        is_wanted = not self._has_ended and (self._steps or not self.paused)
        if is_wanted and self._upcoming is None:
            self._fetch()
        if is_wanted and not self._has_ended:
            if self._upcoming is None:
                return None
            if (delay := self._delay(self._upcoming)) <= 0:
                self._current, self._upcoming = self._upcoming, None
                self._steps = max(0, self._steps - 1)
                self._wants_refresh = self._is_seeking = False
                return Turn(self, Job(self._current, self._state, self.places), is_new=True)
            self.retry_at = time.perf_counter() + delay
            if delay <= _MAX_LAG:
                return None
        if self._wants_refresh and self._current:
            self._wants_refresh = False
            # A frame that is only shown anew must not move the tracks on.
            return Turn(self, Job(self._current, deepcopy(self._state), self.places), is_new=False)
        return None

    def _fetch(self) -> None:
        self._upcoming = frame = self.queue.take()
        if frame is None and self.queue.is_exhausted:
            self._has_ended, self._is_seeking, self.error = True, False, self.queue.error
            if self._seek is not None:
                self._wake()
        elif frame and self._current and frame.time < self._current.time:  # it has started over
            self._zero += self._current.time + 1 / (self.source.rate or 1) - frame.time

    def _delay(self, frame: Frame) -> float:
        """Seconds until it is due."""
        if not self._playback.realtime or frame.is_live:
            return 0
        now = time.perf_counter()
        delay = self._zero + frame.time - now
        if self._current is None or self._steps or delay < -_MAX_LAG:
            self._zero, delay = now - frame.time, 0
        return delay
