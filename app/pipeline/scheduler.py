"""The one loop: take the frames that are ready, run them as a batch, and hand the results on."""

import logging
import queue
import threading
import time
from collections import deque
from collections.abc import Generator, Sequence
from contextlib import suppress

from ..capture.source import Source
from ..core.errors import ViewfinderError, explain
from ..core.files import counted, some
from .model_group import ModelGroup
from .player import Playback, Player, Turn
from .result import Result
from .ticket import Ticket


def has_spare_frames(group: ModelGroup, sources: Sequence[Source], playback: Playback) -> bool:
    """Whether several frames can be ready at once, so that overlap and batches pay."""
    first = sources[0]
    has_one_at_a_time = playback.realtime or playback.limit == 1 or first.live or first.is_still
    return len(sources) > 1 or not (has_one_at_a_time or group.remembers)


class Scheduler:
    """Plays sources through a group of models. It takes over the sources, but not the models.

    It never waits for a batch to fill: one camera has batches of one, and a hundred have as many as
    came while the last batch ran. Sources take turns, so overload costs each the same share.
    """

    def __init__(self, group: ModelGroup, sources: Sequence[Source], playback: Playback) -> None:
        self._group = self._next_group = group
        self._submitting = threading.Lock()
        self._woken = queue.SimpleQueue[Player | None]()
        self.playback, self.is_stopped = playback, False
        self.busy_since: float | None = None  # time.perf_counter() at the top of the loop's round
        # Files read so far ahead that together they can fill a batch.
        read_ahead = 0 if playback.realtime else group.backend.max_batch // max(len(sources), 1)
        self.players, self._playing = list[Player](), set[Player]()
        self._ready: dict[Player, None] = {}  # an ordered set of those that may have a turn
        self._sleeping: dict[Player, float] = {}  # until when
        for source in sources:
            self._add(source, read_ahead)

    def results(self) -> Generator[tuple[Turn, Result], None, None]:
        """Each source's results in their order, until all sources have ended or `stop` is called.

        One source of several may fail alone. That is logged at once, and raised at the end.
        """
        in_flight = deque[tuple[list[Turn], Ticket]]()
        try:
            while self._goes_on():
                self._gather_woken(may_wait=not (in_flight or self._ready))
                with self._submitting:
                    self._adopt_next_group()
                    if turns := self._take_turns():
                        in_flight.append((turns, self._submit(turns)))
                if in_flight and (len(in_flight) >= self._group.depth or not turns):
                    turns, ticket = in_flight.popleft()
                    for turn, result in zip(turns, ticket.result(), strict=True):
                        yield turn, result
                        turn.player.done(turn)
                        self._ready[turn.player] = None
        finally:
            for _, ticket in in_flight:
                ticket.wait()  # or its slot would hold the frames
            for player in self.players:
                player.end_visits("end")
        self._raise_failures()

    def swap(self, group: ModelGroup) -> None:
        """From any thread: later batches go to these models. The last may be closed afterwards."""
        self._next_group = group
        self._woken.put(None)
        with self._submitting:  # in case a batch is on its way to the last
            pass

    def stop(self) -> None:
        """From any thread, and without waiting."""
        self.is_stopped = True
        self._woken.put(None)
        for player in self.players:
            player.queue.stop()

    def close(self) -> None:
        self.stop()
        for player in self.players:
            player.close()

    def _add(self, source: Source, read_ahead: int) -> Player:
        player = Player(source, self.playback, self._group.backend.pin, self._woken.put, read_ahead)
        self.players = [*self.players, player]  # a new list, since other threads read it
        self._playing.add(player)
        self._ready[player] = None
        return player

    def _goes_on(self) -> bool:
        return bool(self._playing) and not self.is_stopped

    def _submit(self, turns: Sequence[Turn]) -> Ticket:
        # A batch has one set of criteria, so one source's line has all of them tracked.
        track = any(player.places for player in self.players)
        return self._group.submit([turn.job for turn in turns], track=track)

    def _adopt_next_group(self) -> None:
        if self._group is not self._next_group:
            self._group = self._next_group
            for player in self.players:
                player.refresh(forget=True)

    def _gather_woken(self, may_wait: bool) -> None:
        woken = []
        if may_wait:
            self.busy_since = None
            soonest = min(self._sleeping.values(), default=None)
            with suppress(queue.Empty):
                timeout = None if soonest is None else max(soonest - time.perf_counter(), 0)
                woken.append(self._woken.get(timeout=timeout))
        while not self._woken.empty():
            woken.append(self._woken.get())
        self.busy_since = now = time.perf_counter()
        woken += [player for player, due in self._sleeping.items() if due <= now]
        for player in filter(None, woken):
            self._ready[player] = None
            self._sleeping.pop(player, None)

    def _take_turns(self) -> list[Turn]:
        """One from each source that is ready, round and round, until the batch is full."""
        turns: list[Turn] = []
        while self._ready and len(turns) < self._group.max_batch:
            del self._ready[player := next(iter(self._ready))]
            if turn := player.take(may_overlap=not self._group.remembers):
                turns.append(turn)
                self._ready[player] = None
            elif player.is_over and player in self._playing:
                self._retire(player)
            elif player.retry_at is not None:
                self._sleeping[player] = player.retry_at
        return turns

    def _retire(self, player: Player) -> None:
        self._playing.remove(player)
        player.ended = time.perf_counter()
        player.end_visits("end")
        self._on_end(player)

    def _on_end(self, player: Player) -> None:
        if player.error and len(self.players) > 1:
            logging.getLogger(__name__).error("%s", explain(player.error))

    def _raise_failures(self) -> None:
        failed = [player for player in self.players if player.ended and player.error]
        if len(self.players) == 1 and failed and failed[0].error:
            raise failed[0].error
        if names := [player.source.name for player in failed]:
            sources = counted(len(names), "source")
            raise ViewfinderError(f"{sources} failed, as above: {some(names)}.")
