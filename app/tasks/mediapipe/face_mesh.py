"""MediaPipe's face mesh. The numbers are those of its face_landmark graphs."""

import cmath
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ...core.frame import Floats
from .crops import Crop, as_complex
from .family import Family
from .landmarks import Landmarks, Track

_POINTS, _CROP_SCALE = 468, 1.5
_OUTER_EYE_CORNERS = [33, 263]
_CONTOURS = (
    # The face, in two halves from the forehead to the chin.
    "10 338 297 332 284 251 389 356 454 323 361 288 397 365 379 378 400 377 152",
    "10 109 67 103 54 21 162 127 234 93 132 58 172 136 150 149 176 148 152",
    # The lips, outside and inside.
    "61 146 91 181 84 17 314 405 321 375 291 409 270 269 267 0 37 39 40 185 61",
    "78 95 88 178 87 14 317 402 318 324 308 415 310 311 312 13 82 81 80 191 78",
    # The eyes and the brows.
    "33 7 163 144 145 153 154 155 133 173 157 158 159 160 161 246 33",
    "263 249 390 373 374 380 381 382 362 398 384 385 386 387 388 466 263",
    *("46 53 52 65 55", "70 63 105 66 107", "276 283 282 295 285", "300 293 334 296 336"),
)
_BETAS_BY_SIZE = np.array([80, 80, 80, 0, 0, 0, 0], np.float32)  # speed is in faces a second


def _crop(top_left: complex, bottom_right: complex, right_eye: complex, left_eye: complex) -> Crop:
    size, turn = bottom_right - top_left, cmath.rect(1, cmath.phase(left_eye - right_eye))
    return Crop(top_left + size / 2, _CROP_SCALE * max(size.real, size.imag), turn)


class FaceMesh(Landmarks):
    names = tuple(map(str, range(_POINTS)))
    bones = tuple(bone for line in _CONTOURS for bone in pairwise(map(int, line.split())))
    cutoffs = np.array([0.05, 0.05, 0.05, 1, 1, 1, 1], np.float32)

    def first_crop(self, points: Sequence[complex]) -> Crop:
        return _crop(*points[:4])

    def follow(self, track: Track, landmarks: Floats, seconds: float) -> Floats:
        corners = np.array([landmarks.min(axis=0), landmarks.max(axis=0)])
        track.crop = _crop(*as_complex(corners), *as_complex(landmarks[_OUTER_EYE_CORNERS]))
        if not self.settings.smooth:
            return landmarks
        size = max(track.crop.side / _CROP_SCALE, 1)
        return track.smoother(landmarks, seconds, _BETAS_BY_SIZE / size)


_FAMILY = Family(_POINTS, detector_keypoints=2, objects=1, gives_logit=True)
TASK = _FAMILY.task("face-mesh", "Faces", ("task", "face-mesh"), FaceMesh)
