"""Small objects: a detector on overlapping tiles of a frame, and on the whole of it, as a batch."""

from collections.abc import Sequence
from functools import lru_cache
from math import ceil

import numpy as np

from ..core.geometry import Rect, Size
from ..core.objects import Objects
from ..core.settings import MAX_TILES, Settings
from ..runtime.contract import Criteria, Seconds, Slot, add_seconds
from .contract import Memory, Output, Stage, boxes_to_hide
from .runnable import Runnable
from .seams import merged

OVERLAP = 0.2  # of a tile's side
_AUTO_SIDE = 1.5  # a tile's side, in those of the network's input


@lru_cache(maxsize=64)
def regions(frame: Size, grid: Size) -> tuple[Rect, ...]:
    """The whole frame, and then its tiles. Those are of one size, and cover it exactly."""
    columns, rows = (_spans(side, count) for side, count in zip(frame, grid, strict=True))
    tiles = (Rect(left, top, width, height) for top, height in rows for left, width in columns)
    return tuple(dict.fromkeys([Rect(0, 0, *frame), *tiles]))


def _spans(side: int, count: int) -> list[tuple[int, int]]:
    length = min(ceil(side / (count - (count - 1) * OVERLAP)), side)
    return [(round(index * (side - length) / max(count - 1, 1)), length) for index in range(count)]


def auto_grid(frame: Size, network: Size) -> Size:
    lengths = (side / (_AUTO_SIDE * own) for side, own in zip(frame, network, strict=True))
    columns, rows = (min(max(round((n - OVERLAP) / (1 - OVERLAP)), 1), MAX_TILES) for n in lengths)
    return columns, rows


def fits_one_batch(settings: Settings, capacity: int) -> bool:
    """Whether the tiles of any frame do, with the whole of it."""
    return isinstance(grid := settings.tiles, tuple) and grid[0] * grid[1] < capacity


class Tiled:
    """A detector's stage, given one frame at a time. Tiles beyond a batch go in further ones."""

    suppresses, remembers = True, False

    def __init__(self, detector: Stage, model: Runnable) -> None:
        self.name, self.labels, self.criteria = detector.name, detector.labels, detector.criteria
        self._detector, self._model = detector, model

    def submit(self, slots: Sequence[Slot], criteria: Criteria, memory: Memory) -> None:
        [(image, whole)], grid = slots, self._model.settings.tiles
        grid = grid if isinstance(grid, tuple) else auto_grid(whole.size, self._model.spec.size)
        self._regions, self._criteria = regions(whole.size, grid), criteria
        self._waiting = [Slot(image, region) for region in self._regions]
        self._submit_next()

    def collect(self) -> Output:
        parts, invalid, seconds = list[Objects](), 0, Seconds()
        while len(parts) < len(self._regions):
            output = self._detector.collect()
            if self._waiting:
                self._submit_next()
            parts += output.objects
            invalid += sum(output.invalid)
            add_seconds(seconds, output.seconds)
        objects = merged(parts, self._regions, self._criteria.by_class)
        if self._criteria.redacted:  # every tile's box is hidden, whichever of them has won
            pieces = np.concatenate([boxes_to_hide(part, self._criteria) for part in parts])
            return Output([objects], [invalid], seconds, unlisted=pieces)
        if count := self._model.settings.count:
            objects = objects.only(np.arange(min(count, len(objects))))
        return Output([objects], [invalid], seconds)

    def _submit_next(self) -> None:
        capacity = self._model.max_batch
        batch, self._waiting = self._waiting[:capacity], self._waiting[capacity:]
        self._detector.submit(batch, self._criteria, {})
