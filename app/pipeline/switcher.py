"""Loading another choice of models while the present one runs."""

import threading
import time
from dataclasses import dataclass, field

from ..catalog.resolve import Choice
from ..errors import Cancelled, explain
from .ensemble import Ensemble
from .run import Run


@dataclass
class Attempt:
    choice: Choice
    activity: str = "Starting"
    fraction: float | None = None
    started: float = field(default_factory=time.monotonic)
    cancelled: bool = False
    finished: bool = False
    failure: str | None = None  # why the old models were left running

    def report(self, activity: str, fraction: float | None) -> None:
        if self.cancelled:
            raise Cancelled
        self.activity, self.fraction = activity, fraction


class Switcher:
    """Owns whichever ensemble the run has, and closes each when it is replaced."""

    def __init__(self, run: Run, running: Choice | None = None) -> None:
        self.running = running
        self._run = run
        self.last: Attempt | None = None
        self._lock = threading.Lock()
        self._threads: list[threading.Thread] = []

    @property
    def attempt(self) -> Attempt | None:
        """The one under way."""
        last = self.last
        return None if last is None or last.cancelled or last.finished else last

    def switch(self, choice: Choice) -> None:
        """Returns at once. An attempt that is under way is cancelled."""
        self.cancel()
        self.last = Attempt(choice)
        thread = threading.Thread(target=self._load, args=[self.last], name="loader", daemon=True)
        self._threads = [*filter(threading.Thread.is_alive, self._threads), thread]
        thread.start()

    def cancel(self) -> None:
        if attempt := self.attempt:
            attempt.cancelled = True

    def close(self) -> None:
        """Call this after the run has stopped."""
        self.cancel()
        deadline = time.monotonic() + 1.0  # a loader may be stuck on a silent server
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))
        self._run.ensemble.close()

    def _load(self, attempt: Attempt) -> None:
        choice, backend = attempt.choice, self._run.ensemble.backend
        try:
            spare = Ensemble(backend, choice.models(), choice.precision, attempt.report)
            with self._lock:
                if not attempt.cancelled:
                    spare, self.running = self._run.swap(spare), choice
            spare.close()
        except Exception as error:
            if not attempt.cancelled:
                attempt.failure = explain(error)
        finally:
            attempt.finished = True
