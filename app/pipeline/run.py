"""The inference thread: the one loop behind the window, headless runs and the benchmark."""

import logging
import threading
from collections.abc import Callable, Sequence
from copy import deepcopy

from ..errors import Cancelled, ViewfinderError
from .ensemble import Ensemble
from .feed import Feed
from .history import History
from .player import Player
from .result import Result

Sink = Callable[[Result], None]
"""Gets each frame's result once, in order, on the inference thread."""


class Run:
    """Takes over the player, and closes it. Ensembles stay their owners' to close."""

    def __init__(
        self,
        player: Player,
        ensemble: Ensemble,
        sinks: Sequence[Sink] = (),
        limit: int | None = None,
        on_change: Callable[[], None] = lambda: None,
        outlives_sinks: bool = False,
        finish: Callable[[Result], Result] = lambda result: result,
    ) -> None:
        """`on_change` is called when `latest` or `finished` has changed.

        With `outlives_sinks`, one that fails is told of and left out, and the picture goes on.
        Nobody sees a result before `finish` has.
        """
        self.player, self.ensemble = player, ensemble
        self.latest: Result | None = None
        self.count = 0
        self.finished = threading.Event()
        self._sinks, self._limit, self._on_change = sinks, limit, on_change
        self._outlives_sinks, self._finish = outlives_sinks, finish
        self._history = History()
        self._error: Exception | None = None
        self._processing = threading.Lock()
        self._thread = threading.Thread(target=self._work, name="inference", daemon=True)
        self._thread.start()

    def _work(self) -> None:
        try:
            while self.count != self._limit and (turn := self.player.next()):
                with self._processing:
                    # A frame that is only shown anew must not move the tracks on.
                    history = self._history if turn.is_new else deepcopy(self._history)
                    result = self.ensemble.process(turn.frame, history)
                result = self._finish(result)
                if turn.is_new:
                    self._deliver(result)
                    self.count += 1
                self.latest = result
                self._on_change()
        except Cancelled:
            pass
        except Exception as error:
            self._error = error
        finally:
            self.finished.set()
            self._on_change()

    def _deliver(self, result: Result) -> None:
        for sink in self._sinks:
            try:
                sink(result)
            except ViewfinderError as error:
                if not self._outlives_sinks:
                    raise
                logging.getLogger(__name__).error("%s The picture goes on without it.", error)
                self._sinks = [other for other in self._sinks if other is not sink]

    def play(self, feed: Feed) -> Feed:
        """The next frame comes from `feed`. Gives back the last one, for the caller to close."""
        self._history = History(self._history)
        return self.player.play(feed)

    def swap(self, ensemble: Ensemble) -> Ensemble:
        """The next frame goes to `ensemble`. Gives back the last one, once it is idle."""
        previous, self.ensemble, self._history = self.ensemble, ensemble, History(self._history)
        self.player.refresh()
        with self._processing:
            return previous

    def __enter__(self) -> "Run":
        return self

    def __exit__(self, kind: type[BaseException] | None, *exception: object) -> None:
        """Stops the threads, and raises what stopped them earlier, if anything did."""
        if not self.finished.is_set():
            self.ensemble.interrupt()
        self.player.close()
        self._thread.join(None if kind is None else 1.0)  # a sink may be stuck on a full pipe
        if self._error and kind is None:
            raise self._error
