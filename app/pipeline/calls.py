"""Pictures that a program hands in: one as a video's next frame, or several as a batch."""

import math
import threading
from collections.abc import Sequence
from itertools import count
from numbers import Real
from time import perf_counter
from typing import Any

from ..core.errors import ViewfinderError
from ..core.frame import Frame
from ..core.places import Places
from .arrays import frame_of
from .model_group import ModelGroup
from .result import Result
from .stream_state import StreamState
from .ticket import Job


class Calls:
    """What is remembered from call to call. Calls from several threads take turns."""

    def __init__(self, places: Places) -> None:
        self.places = places
        self._numbers, self._lock, self._state = count(), threading.Lock(), StreamState()

    def reset(self) -> None:
        self._state = StreamState(self._state.ids)

    def one(
        self,
        group: ModelGroup,
        image: Any,
        channels: str | None,
        time: float | None,
        score: float | None,
    ) -> Result:
        if not (time is None or (isinstance(time, Real) and math.isfinite(time))):
            raise ViewfinderError(f"time is {time!r}. Pass a number of seconds.")
        start, frame = perf_counter(), self._frame(group, image, channels)
        if time is not None:
            frame.time = float(time)
        with self._lock:
            if group.remembers:
                self._state.look_for_a_cut(frame)  # nothing else tells a photo from a video's frame
            job = Job(frame, self._state, self.places, start)
            [result] = group.submit([job], score, track=bool(self.places)).result()
        return result

    def several(
        self, group: ModelGroup, images: Sequence[Any], channels: str | None, score: float | None
    ) -> list[Result]:
        """Each picture stands alone, so nothing is followed from one to the next."""
        results: list[Result] = []
        while waiting := images[len(results) : len(results) + group.max_batch]:
            start = perf_counter()
            frames = [self._frame(group, image, channels) for image in waiting]
            with self._lock:
                jobs = [
                    Job(frame, StreamState(self._state.ids), self.places, start) for frame in frames
                ]
                results += group.submit(jobs, score, track=bool(self.places)).result()
        return results

    def _frame(self, group: ModelGroup, image: Any, channels: str | None) -> Frame:
        frame, number = frame_of(image, channels, group.backend), next(self._numbers)
        frame.number, frame.time = number, number / 30
        return frame
