"""Loading other models, or opening another source, while the present ones run."""

import threading
import time
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from .. import heap
from ..capture.source import ANY_MODE, Wishes
from ..catalog.resolve import Choice
from ..errors import Cancelled, explain
from ..passwords import redacted
from .ensemble import Ensemble
from .feed import Feed
from .run import Run
from .sources import open_named

T = TypeVar("T")


@dataclass
class Attempt(Generic[T]):
    choice: T = field(repr=False)
    activity: str = "Starting"
    fraction: float | None = None
    started: float = field(default_factory=time.monotonic)
    cancelled: bool = False
    finished: bool = False
    failure: str | None = None  # why the old choice was left running

    def report(self, activity: str, fraction: float | None) -> None:
        if self.cancelled:
            raise Cancelled
        self.activity, self.fraction = activity, fraction


class Switcher(Generic[T]):
    def __init__(self, run: Run, running: T | None = None) -> None:
        self.running = running
        self._run = run
        self.last: Attempt[T] | None = None
        self._lock = threading.Lock()
        self._threads: list[threading.Thread] = []

    @property
    def attempt(self) -> Attempt[T] | None:
        """The one under way."""
        last = self.last
        return None if last is None or last.cancelled or last.finished else last

    def switch(self, choice: T) -> None:
        """Returns at once. An attempt that is under way is cancelled."""
        self.cancel()
        self.last = Attempt(choice)
        thread = threading.Thread(target=self._try, args=[self.last], name="loader", daemon=True)
        self._threads = [*filter(threading.Thread.is_alive, self._threads), thread]
        thread.start()

    def cancel(self) -> None:
        if attempt := self.attempt:
            attempt.cancelled = True

    def close(self) -> None:
        self.cancel()
        deadline = time.monotonic() + 1.0  # a loader may be stuck on a silent server
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))

    def _try(self, attempt: Attempt[T]) -> None:
        try:
            self._load(attempt)
        except Exception as error:
            if not attempt.cancelled:
                attempt.failure = explain(error)
        finally:
            attempt.finished = True

    def _load(self, attempt: Attempt[T]) -> None:
        raise NotImplementedError


class ModelSwitcher(Switcher[Choice]):
    """Owns whichever ensemble the run has, and closes each when it is replaced."""

    def close(self) -> None:
        """Call this after the run has stopped."""
        super().close()
        self._run.ensemble.close()

    def _load(self, attempt: Attempt[Choice]) -> None:
        choice, backend = attempt.choice, self._run.ensemble.backend
        spare = Ensemble(backend, choice.models(), choice.precision, attempt.report)
        with self._lock:
            if not attempt.cancelled:
                spare, self.running = self._run.swap(spare), choice
        spare.close()


class SourceSwitcher(Switcher[str]):
    def __init__(self, run: Run, running: str | None, wishes: dict[str, Wishes]) -> None:
        """`wishes` are for the mode of cameras, by their names."""
        super().__init__(run, running)
        self._wishes = wishes

    def _load(self, attempt: Attempt[str]) -> None:
        name = attempt.choice
        attempt.report(f"Opening {redacted(name)}", None)
        source = open_named(name, attempt.report, self._wishes.get(name, ANY_MODE))
        spare = Feed(source, self._run.ensemble.backend.pin, repeat=source.can_repeat)
        with self._lock:
            if not attempt.cancelled:
                spare, self.running = self._run.play(spare), name
        spare.close()
        heap.collect_and_trim()
