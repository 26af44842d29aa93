"""How far two runs of a landmark model agree. A run is a list of [n, points, columns] a frame."""

from typing import NamedTuple

import numpy as np

from .data import ROOT


def recorded(name):
    with np.load(ROOT / "tests/references/mediapipe.npz") as arrays:
        return arrays[name]


def mediapipes(clip, model, frames, columns=7):
    rows = recorded(f"{clip}/{model}").astype(float)
    points = rows[:, 1:].reshape(len(rows), -1, columns)
    return [points[rows[:, 0] == number] for number in range(frames)]


def table(objects):
    """In the columns of the recordings: x, y, depth, a score and the world point."""
    if len(objects.keypoint_names) == 468:
        return objects.keypoints[:, ::9, :2]
    if "world" not in objects.extras:
        return np.concatenate([objects.boxes.reshape(-1, 2, 2), objects.keypoints[..., :2]], axis=1)
    points, extras = objects.keypoints.copy(), objects.extras
    if "handedness" in extras:  # MediaPipe names the hand as in a mirror
        points[..., 2] = (extras["handedness"] == "right")[:, None]
    return np.dstack([points[..., :2], extras["depth"], points[..., 2], extras["world"]])


class Pair(NamedTuple):
    ours: np.ndarray
    theirs: np.ndarray

    @property
    def diagonal(self):
        return np.linalg.norm(np.ptp(self.theirs[:, :2], axis=0))

    @property
    def distances(self):
        return np.linalg.norm(self.ours[:, :2] - self.theirs[:, :2], axis=1) / self.diagonal


def assert_agree(ours, theirs, at_least):
    """The same count in 90% of the frames, and landmarks within 3% of the box's diagonal."""
    frames = [pair for pair in zip(ours, theirs, strict=True) if any(map(len, pair))]
    same_count = np.mean([len(one) == len(other) for one, other in frames])
    pairs = [
        min((Pair(candidate, row) for candidate in one), key=lambda pair: pair.distances.mean())
        for one, other in frames
        for row in (other if len(one) else ())
    ]
    distance = np.median([pair.distances for pair in pairs])
    print(f"same count in {same_count:.1%} of {len(frames)} frames; distance {distance:.2%}")
    assert len(frames) >= at_least
    assert same_count >= 0.9
    assert distance < 0.03
    return pairs
