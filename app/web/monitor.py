"""What the page and the metrics know of each camera."""

import time
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from ..core.events import Count, Event, counting
from ..pipeline.player import Player
from ..pipeline.result import Result
from ..pipeline.run import Run
from ..render.style import Style
from ..sinks.broadcast import Broadcast

LATENCY_BOUNDS = 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5  # seconds
STALL_SECONDS = 10.0
_LATEST_EVENTS, _RATE_SECONDS, _RATE_FRAMES = 50, 2.0, 60


class Monitor:
    """One camera's sink. The server reads it from another thread."""

    def __init__(
        self, name: str, title: str, style: Style, note: Callable[[Sequence[Event]], None]
    ) -> None:
        self.name, self.title, self._note = name, title, note
        self.broadcast = Broadcast(style, lambda: self.state == "online")
        self.counts: Mapping[str, Count] = {}
        self.latencies, self.latency_sum = [0] * (len(LATENCY_BOUNDS) + 1), 0.0
        self._times, self._objects = deque[float](maxlen=_RATE_FRAMES), 0
        self._playing: tuple[Run, Player] | None = None

    def watch(self, run: Run, player: Player) -> None:
        self._playing = run, player

    def __call__(self, result: Result) -> None:
        self.counts, self._objects = result.counts, len(result)
        self._times.append(result.finished)
        self.latencies[bisect_left(LATENCY_BOUNDS, result.latency)] += 1
        self.latency_sum += result.latency
        self._note(result.events)
        self.broadcast(result)

    def take_events(self, events: Sequence[Event]) -> None:
        for event in events:
            self.counts = {**self.counts, event.name: counting(self.counts[event.name], event)}
        self._note(events)

    @property
    def state(self) -> str:
        if not self._playing:
            return "starting"
        run, player = self._playing
        if player.ended or run.finished.is_set():
            return "ended"
        if run.stalled_seconds > STALL_SECONDS:
            return "stalled"
        if player.source.offline or player.failure:
            return "offline"
        return "online" if self._times else "connecting"

    @property
    def dropped(self) -> int:
        return self._playing[1].queue.dropped if self._playing else 0

    @property
    def rate(self) -> float:
        """Frames a second of late, or for a slow camera from its last two."""
        now, times = time.perf_counter(), list(self._times)
        recent = times[min(bisect_left(times, now - _RATE_SECONDS), len(times) - 2) :]
        if len(recent) < 2 or self.state != "online":
            return 0.0
        return (len(recent) - 1) / max(recent[-1] - recent[0], now - recent[-1], 1e-6)

    def to_json(self) -> dict[str, Any]:
        """With no cause of an outage, which might quote the camera's address."""
        counts = [
            {"name": name, "kind": one.place.kind, "in": one.in_count, "out": one.out_count}
            for name, one in self.counts.items()
        ]
        figures = {"fps": round(self.rate, 1), "dropped": self.dropped, "objects": self._objects}
        names = {"name": self.name, "title": self.title}
        return {**names, "state": self.state, **figures, "counts": counts}


class Outlet(Protocol):
    """A file or another program that is sent things, and may miss some."""

    name: str

    @property
    def dropped(self) -> int: ...


@dataclass
class Site:
    """All that the server shows."""

    monitors: list[Monitor] = field(default_factory=list)
    outlets: list[Outlet] = field(default_factory=list)
    activity: str = "Starting"  # while a camera is
    latest: deque[Event] = field(default_factory=lambda: deque(maxlen=_LATEST_EVENTS))

    def add(self, name: str, title: str, style: Style) -> Monitor:
        self.monitors.append(Monitor(name, title, style, self.latest.extend))
        return self.monitors[-1]

    @property
    def health(self) -> str:
        """An offline camera is no fault of the service's."""
        states = {monitor.state for monitor in self.monitors}
        return next((state for state in ("stalled", "starting") if state in states), "ok")

    def to_json(self) -> dict[str, Any]:
        return {
            "activity": self.activity if self.health == "starting" else None,
            "cameras": [monitor.to_json() for monitor in self.monitors],
            "events": [event.to_json() for event in reversed(self.latest.copy())],
        }

    def close(self) -> None:
        for monitor in self.monitors:
            monitor.broadcast.close()
