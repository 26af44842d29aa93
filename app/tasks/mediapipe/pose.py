"""BlazePose. The numbers are those of MediaPipe's pose_landmark graphs."""

from collections.abc import Sequence

import numpy as np

from ...core.frame import Floats
from .crops import Crop, as_complex, turn_upright
from .family import Family
from .landmarks import Landmarks, Track

_SIDES = "left", "right"
_PAIRED = "shoulder elbow wrist pinky index thumb hip knee ankle heel foot_index"
_LEFT_LIMBS = (11, 13), (13, 15), (15, 17), (15, 19), (15, 21), (17, 19), (11, 23), (23, 25)
_LEFT_BONES = *_LEFT_LIMBS, (25, 27), (27, 29), (29, 31), (27, 31)
# Auxiliary landmarks, not reported: the hips' centre, and a point on a circle round the body.
_GUIDES = slice(33, 35)
_CROP_SCALE = 1.25


def _by_landmark(columns: Sequence[float], of_guides: float) -> Floats:
    table = np.tile(np.array(columns, np.float32), (39, 1))
    table[_GUIDES, :2] = of_guides
    return table


# Speed is in body sizes a second for image points, and in metres a second for world points.
_BETAS_BY_SIZE = _by_landmark([80, 80, 80, 0, 0, 0, 0], of_guides=10)
_BETAS = _by_landmark([0, 0, 0, 0, 40, 40, 40], of_guides=0)


def _crop(hips: complex, rim: complex) -> Crop:
    return Crop(hips, 2 * abs(rim - hips) * _CROP_SCALE, turn_upright(hips, rim))


class Pose(Landmarks):
    names = (
        "nose",
        *(f"{side}_eye{part}" for side in _SIDES for part in ("_inner", "", "_outer")),
        *("left_ear", "right_ear", "mouth_left", "mouth_right"),
        *(f"{side}_{joint}" for joint in _PAIRED.split() for side in _SIDES),
    )
    bones = (
        *((0, 1), (1, 2), (2, 3), (3, 7), (0, 4), (4, 5), (5, 6), (6, 8)),
        *((9, 10), (11, 12), (23, 24)),
        *((start + side, end + side) for start, end in _LEFT_BONES for side in (0, 1)),
    )
    cutoffs = _by_landmark([0.05, 0.05, 0.05, 0.53, 0.1, 0.1, 0.1], of_guides=0.01)
    # The detector costs more than a pose, and one person alone always leaves a place to fill.
    search_interval = 5

    def is_part_of(self, detection: Sequence[complex], landmarks: Floats) -> bool:
        """Whether a detection's face or hips lie within the tracked person with these landmarks.

        The detector may join a person's hips to a false face, or their face to false hips.
        The landmark network then finds that person again in the crop, distorted and scoring high.
        """
        top_left, bottom_right, hips, *_ = detection
        (left, top), (right, bottom) = landmarks[:, :2].min(axis=0), landmarks[:, :2].max(axis=0)
        return any(
            left <= point.real <= right and top <= point.imag <= bottom
            for point in ((top_left + bottom_right) / 2, hips)
        )

    def first_crop(self, points: Sequence[complex]) -> Crop:
        return _crop(*points[2:4])

    def follow(self, track: Track, landmarks: Floats, seconds: float) -> Floats:
        """Smooth the landmarks and move the crop on.

        The crop is smoothed even with `smooth` off, since the network's answers shake with it.
        """
        size = max(_crop(*as_complex(landmarks[_GUIDES])).side / _CROP_SCALE, 1)
        smooth = track.smoother(landmarks, seconds, _BETAS + _BETAS_BY_SIZE / size)
        track.crop = _crop(*as_complex(smooth[_GUIDES]))
        return smooth if self.settings.smooth else landmarks


TASK = Family(39, detector_keypoints=2, objects=1).task(
    "blazepose", "Keypoints", ("stage", "pose"), Pose
)
