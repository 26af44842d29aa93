"""Calibrating INT8 on the source that is playing, which goes on meanwhile."""

import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

from ..capture.source import Source
from ..catalog.model import Model
from ..core.frame import Frame
from ..core.progress import Progress
from ..runtime.contract import Backend
from .calibration import calibrate, usable_frames
from .player import Player
from .sources import open_named

_INTERVAL = 0.3  # seconds between looks


class _Tap(Source):
    """Samples of what a player shows, since a camera cannot be opened twice."""

    live, rate = True, 1 / _INTERVAL

    def __init__(self, player: Player) -> None:
        self.name, self._player, self._count = player.source.name, player, 0

    def read(self) -> Frame | None:
        time.sleep(_INTERVAL)
        frame, self._count = self._player.frame, self._count + 1
        return frame and replace(frame.on_host(), time=self._count * _INTERVAL)


def calibrate_on(
    player: Player, name: str | None, models: Sequence[Model], backend: Backend, progress: Progress
) -> list[str]:
    """`name` opens the player's source, if known. A file is read anew, from start to end."""
    is_file = name and player.source.files and not (player.source.live or player.source.is_piped)
    with closing(open_named(name, progress) if is_file else _Tap(player)) as source:
        footage = usable_frames(source, progress)
    return calibrate(models, footage, backend, progress)
