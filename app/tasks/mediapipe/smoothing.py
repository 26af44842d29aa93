"""The One Euro filter of Casiez, Roussel and Vogel: steady at rest, with little lag in motion."""

import math

import numpy as np

from ...core.frame import Floats

_SPEED_CUTOFF = 1.0  # Hz


class Smoother:
    """A One Euro filter for an array of values.

    `cutoffs` are in Hz at rest, and speed raises them by `betas`.
    """

    def __init__(self, cutoffs: Floats) -> None:
        self._cutoffs = cutoffs
        self._time = math.inf

    def __call__(self, values: Floats, time: float, betas: Floats) -> Floats:
        elapsed, self._time = time - self._time, time
        if elapsed <= 0:  # the first frame, or the same one again
            self._raw, self._smooth, self._speeds = values, values, np.zeros_like(values)
            return values
        turn = 2 * math.pi * elapsed
        share = turn * _SPEED_CUTOFF / (1 + turn * _SPEED_CUTOFF)
        self._speeds = self._speeds * (1 - share) + (values - self._raw) * (share / elapsed)
        cutoffs = self._cutoffs + betas * np.abs(self._speeds)
        smooth: Floats = values + (self._smooth - values) / (1 + turn * cutoffs)
        self._raw, self._smooth = values, smooth
        return smooth
