"""Writing on a thread of its own, so that a slow disk never holds up a live picture."""

import logging
import queue
import threading
from collections.abc import Callable, Iterator
from typing import Generic, TypeVar

from ..core.errors import ViewfinderError, naming
from ..core.files import counted

_QUIET_SECONDS = 2.0

T = TypeVar("T")


class Background(Generic[T]):
    """A bounded queue, and a thread that writes what is in it.

    A file's frames wait for room. Live frames do not: they are dropped, and counted as `lost`.
    """

    def __init__(self, target: object, write: Callable[[Iterator[T]], None], backlog: int) -> None:
        self._target, self._write = target, write
        self._waiting: queue.SimpleQueue[T | None] = queue.SimpleQueue()
        self._backlog, self._room = backlog, threading.Semaphore(backlog)
        self.lost = 0  # frames that found no room
        self._error: Exception | None = None
        self._thread = threading.Thread(target=self._work, name="writer", daemon=True)
        self._thread.start()

    def put(self, prepare: Callable[[], T], is_live: bool) -> None:
        """Queue what `prepare` gives, which is called only if there is room."""
        if self._error:
            raise self._error
        if self._room.acquire(blocking=not is_live):
            self._waiting.put(prepare())
            return
        self.lost += 1
        if self.lost == 1:
            _warn("Writing %s is slower than the camera, so frames are left out.", self._target)

    def room(self) -> int:
        """How many items it can take without waiting."""
        return self._backlog - self._waiting.qsize()

    def close(self) -> None:
        self._waiting.put(None)
        self._thread.join(_QUIET_SECONDS)
        if self._thread.is_alive():
            _warn("Waiting for %s to be written. Ctrl-C gives up.", self._target)
            self._thread.join()
        if self._error:
            raise self._error

    def raise_for_losses(self, unit: str, remedy: str) -> None:
        if self.lost:
            raise ViewfinderError(f"{self._target} lacks {counted(self.lost, unit)}. {remedy}")

    def _items(self) -> Iterator[T]:
        while (item := self._waiting.get()) is not None:
            self._room.release()
            yield item

    def _work(self) -> None:
        items = self._items()
        try:
            with naming(self._target):
                self._write(items)
        except Exception as error:
            self._error = error
        for _ in items:  # so that nobody waits for room
            pass


def _warn(message: str, *details: object) -> None:
    logging.getLogger(__name__).warning(message, *details)
