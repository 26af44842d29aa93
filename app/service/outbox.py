"""Events on their way to another program, which may be slow or away."""

import logging
import threading
from collections import deque
from collections.abc import Sequence
from typing import Protocol

from ..capture.live import pauses
from ..core.events import Event
from ..core.files import counted
from ..core.scene import Scene

CAPACITY = 10_000  # events
_FAREWELL_SECONDS = 2.0


class Undelivered(Exception):
    """It may work later. The message is a clause that says why it has not."""


class Refused(Exception):
    """It would never work. The message is a clause that says why."""


class Courier(Protocol):
    name: str
    most_at_once: int

    def deliver(self, events: Sequence[Event]) -> None:
        """Return once they have arrived. After `Undelivered`, the same ones are offered again."""

    def close(self) -> None: ...


class Outbox:
    """A sink that delivers events in order, from a queue that drops its oldest when it is full."""

    def __init__(self, courier: Courier, capacity: int = CAPACITY) -> None:
        self.name, self.dropped = courier.name, 0
        self._courier, self._capacity = courier, capacity
        self._waiting, self._under_way = deque[Event](), list[Event]()
        self._changed, self._is_closed = threading.Condition(), False
        self._is_troubled = False
        threading.Thread(target=self._work, name=self.name, daemon=True).start()

    def __call__(self, result: Scene) -> None:
        if result.events:
            self.take_events(result.events)

    def take_events(self, events: Sequence[Event]) -> None:
        with self._changed:
            self._waiting += events
            while len(self._waiting) > self._capacity:
                self._waiting.popleft()
                self.dropped += 1
            self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self._changed.wait_for(
                lambda: not (self._waiting or self._under_way), _FAREWELL_SECONDS
            )
            self._is_closed = True
            self._changed.notify_all()
            lost = self.dropped + len(self._waiting) + len(self._under_way)
        self._courier.close()
        if lost:
            logging.getLogger(__name__).warning(
                "The %s missed %s.", self.name, counted(lost, "event")
            )

    def _work(self) -> None:
        while events := self._next_events():
            for pause in pauses():
                if self._is_done_with(events):
                    break
                with self._changed:
                    if self._changed.wait_for(lambda: self._is_closed, pause):
                        return

    def _next_events(self) -> list[Event]:
        with self._changed:
            self._under_way = []
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._waiting or self._is_closed)
            count = 0 if self._is_closed else min(len(self._waiting), self._courier.most_at_once)
            self._under_way = [self._waiting.popleft() for _ in range(count)]
            return self._under_way

    def _is_done_with(self, events: Sequence[Event]) -> bool:
        try:
            self._courier.deliver(events)
        except Undelivered as cause:
            self._note_trouble(f"Events wait for the {self.name}, because {cause}.")
            return False
        except Refused as cause:
            self._note_trouble(f"Events for the {self.name} are dropped, because {cause}.")
            with self._changed:
                self.dropped += len(events)
            return True
        if self._is_troubled:
            logging.getLogger(__name__).info("The %s takes events again.", self.name)
        self._is_troubled = False
        return True

    def _note_trouble(self, message: str) -> None:
        if not self._is_troubled:
            logging.getLogger(__name__).warning("%s", message)
        self._is_troubled = True
