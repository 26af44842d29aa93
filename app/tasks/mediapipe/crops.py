"""Rotated square crops. A point of the frame is the complex number x + yj, with y downwards."""

import cmath
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...core.frame import MAX_SIDE, Floats
from ...core.geometry import Affine


def as_complex(points: Floats) -> list[complex]:
    return [complex(row[0], row[1]) for row in points.tolist()]


def turn_upright(start: complex, end: complex) -> complex:
    """The rotation of a crop in which the way from `start` to `end` points straight up."""
    return cmath.rect(1, cmath.phase((end - start) * 1j))


class Crop(NamedTuple):
    centre: complex
    side: float
    turn: complex  # of length 1: where the crop's x axis points in the frame

    @classmethod
    def around(cls, points: Sequence[complex], turn: complex, scale: float, rise: float) -> "Crop":
        """A crop `scale` times the points' rotated bounds, moved up by `rise` of their height."""
        turned = [point / turn for point in points]
        xs, ys = [point.real for point in turned], [point.imag for point in turned]
        width, height = max(xs) - min(xs), max(ys) - min(ys)
        centre = complex(min(xs) + width / 2, min(ys) + height * (0.5 - rise))
        return cls(centre * turn, scale * max(width, height), turn)

    @property
    def is_usable(self) -> bool:
        return 1 <= self.side <= 8 * MAX_SIDE and abs(self.centre) <= 8 * MAX_SIDE

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        """The box that it would be if it were not rotated."""
        x, y, half = self.centre.real, self.centre.imag, self.side / 2
        return x - half, y - half, x + half, y + half

    def overlap(self, other: "Crop") -> float:
        """The IoU of two crops as if neither were rotated, as MediaPipe finds duplicates."""
        apart, reach = self.centre - other.centre, (self.side + other.side) / 2
        width, height = (
            min(max(reach - abs(distance), 0), self.side, other.side)
            for distance in (apart.real, apart.imag)
        )
        return width * height / (self.side**2 + other.side**2 - width * height)

    def to_frame(self, tensor_side: int) -> Affine:
        step = self.turn * self.side / tensor_side
        corner = self.centre - self.turn * self.side * (0.5 + 0.5j)
        return Affine(step.real, -step.imag, corner.real, step.imag, step.real, corner.imag)

    def placed(self, landmarks: Floats, tensor_side: int) -> Floats:
        """Map landmarks (x, y, depth, visibility, world point) from the tensor into the frame."""
        placed = landmarks.copy()
        step, corner = self.turn * self.side / tensor_side, self.to_frame(tensor_side)(0, 0)
        place, world = (placed[:, start : start + 2].view(np.complex64) for start in (0, 4))
        place *= step
        place += complex(*corner)
        placed[:, 2] *= abs(step)
        world *= self.turn
        return placed
