"""A scheduler to which sources come while it runs, as the files of an archive do."""

from collections import deque
from collections.abc import Sequence
from typing import Protocol

from ..capture.source import Source
from ..core.events import Event
from .model_group import ModelGroup
from .player import Playback, Player
from .result import Result
from .scheduler import Scheduler


class Receiver(Protocol):
    """What gets one source's results, on the scheduler's thread."""

    def __call__(self, result: Result) -> None: ...

    def take_events(self, events: Sequence[Event]) -> None: ...

    def end(self, error: Exception | None) -> None:
        """The source has ended, or has failed."""


class OpenScheduler(Scheduler):
    """It runs until it is stopped, and forgets each source that has ended."""

    def __init__(self, group: ModelGroup, playback: Playback) -> None:
        super().__init__(group, [], playback)
        self._coming, self._receivers = deque[tuple[Source, Receiver]](), dict[Player, Receiver]()

    def add(self, source: Source, receiver: Receiver) -> None:
        """From any thread."""
        self._coming.append((source, receiver))
        self._woken.put(None)

    def run(self) -> None:
        for turn, result in self.results():
            self._receivers[turn.player](result)

    def _goes_on(self) -> bool:
        while self._coming and not self.is_stopped:
            source, receiver = self._coming.popleft()
            self._receivers[player := self._add(source, read_ahead=0)] = receiver
            player.on_events = receiver.take_events
        return not self.is_stopped

    def _on_end(self, player: Player) -> None:
        player.stop()  # its own thread closes the decoder, which takes a while
        self.players = [other for other in self.players if other is not player]
        self._receivers.pop(player).end(player.error)
