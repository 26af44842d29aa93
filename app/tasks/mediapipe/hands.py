"""MediaPipe's hands. The numbers are those of its hand_landmark graphs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.frame import Floats
from .crops import Crop, as_complex, turn_upright
from .family import Family
from .landmarks import Landmarks, Sighting, Track

_FINGERS = "index_finger", "middle_finger", "ring_finger", "pinky"
_PALM_AND_KNUCKLES = [0, 1, 2, 3, 5, 6, 9, 10, 13, 14, 17, 18]  # fingertips would make a crop jump
_DEPTH_UNIT = 0.4  # the network's depths are this much of its pixels
# MediaPipe does not smooth hands. These are its figures for a body, with speed in hands a second.
_BETAS_BY_SIZE = np.array([80, 80, 80, 0, 0, 0, 0], np.float32)
_BETAS = np.array([0, 0, 0, 0, 400, 400, 400], np.float32)


class Hands(Landmarks):
    names = (
        "wrist",
        *(f"thumb_{joint}" for joint in ("cmc", "mcp", "ip", "tip")),
        *(f"{finger}_{joint}" for finger in _FINGERS for joint in ("mcp", "pip", "dip", "tip")),
    )
    bones = (
        *((0, 1), (0, 5), (5, 9), (9, 13), (13, 17), (0, 17)),
        *((base + joint, base + joint + 1) for base in (1, 5, 9, 13, 17) for joint in range(3)),
    )
    cutoffs = np.array([0.05, 0.05, 0.05, 1, 0.1, 0.1, 0.1], np.float32)

    def first_crop(self, points: Sequence[complex]) -> Crop:
        top_left, bottom_right, wrist, _, middle_knuckle, *_ = points
        size, turn = bottom_right - top_left, turn_upright(wrist, middle_knuckle)
        centre = top_left + size / 2 - 0.5j * size.imag * turn
        return Crop(centre, 2.6 * max(size.real, size.imag), turn)

    def follow(self, track: Track, landmarks: Floats, seconds: float) -> Floats:
        points = as_complex(landmarks[_PALM_AND_KNUCKLES])
        wrist, index, middle, ring = points[0], points[4], points[6], points[8]
        turn = turn_upright(wrist, ((index + ring) / 2 + middle) / 2)
        track.crop = Crop.around(points, turn, scale=2.0, rise=0.1)
        landmarks[:, 2] /= _DEPTH_UNIT
        if not self.settings.smooth:
            return landmarks
        size = max(track.crop.side / 2, 1)
        return track.smoother(landmarks, seconds, _BETAS + _BETAS_BY_SIZE / size)

    def extras(self, sightings: Sequence[Sighting], landmarks: Floats) -> dict[str, NDArray[Any]]:
        if "handedness" not in self._download.arrays:
            return super().extras(sightings, landmarks)
        # The network names hands as they look in a mirror, and gives its belief in "left".
        is_right = [(seen.handedness > 0.5) != self.settings.mirrored for seen in sightings]
        sides = np.array(["right" if right else "left" for right in is_right], str)
        return {"handedness": sides, **super().extras(sightings, landmarks)}


TASK = Family(21, detector_keypoints=3, objects=2).task(
    "hands", "Keypoints", ("stage", "hands"), Hands
)
