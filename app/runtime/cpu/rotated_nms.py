"""Suppression of oriented boxes by ProbIoU. The reference for gpu/rotated_nms.cu."""

import numpy as np

from ...core.frame import Floats
from ..contract import MAX_DETECTIONS
from .nms import CpuNms, Indices

_EPSILON = 1e-7


def gaussians(oriented: Floats) -> Floats:
    """Each box as [x, y, xx, yy, xy]: the mean and the covariance of its area."""
    x, y, width, height, angle = oriented.T
    along, across, cos, sin = width**2 / 12, height**2 / 12, np.cos(angle), np.sin(angle)
    xx, yy = along * cos**2 + across * sin**2, along * sin**2 + across * cos**2
    return np.stack([x, y, xx, yy, (along - across) * cos * sin], axis=1)


def probiou(one: Floats, others: Floats) -> Floats:
    """One less the Hellinger distance between Gaussians (Llerena et al., 2021)."""

    def determinant(xx: Floats, yy: Floats, xy: Floats) -> Floats:
        return xx * yy - xy**2

    (x, y), (xx, yy, xy) = (others[:, :2] - one[:2]).T, (others[:, 2:] + one[2:]).T
    joint = determinant(xx, yy, xy)
    apart = (xx * y**2 + yy * x**2 - 2 * xy * x * y) / (joint + _EPSILON) / 4
    own = np.maximum(determinant(*one[2:]), 0) * np.maximum(determinant(*others[:, 2:].T), 0)
    unlike = np.log(joint / (4 * np.sqrt(own) + _EPSILON) + _EPSILON) / 2
    bhattacharyya = np.clip(apart + unlike, _EPSILON, 100)
    return np.asarray(1 - np.sqrt(1 - np.exp(-bhattacharyya) + _EPSILON))


class CpuRotatedNms(CpuNms):
    def __init__(self, boxes: Floats, scores: Floats, oriented: Floats) -> None:
        super().__init__(boxes, scores)
        self._oriented = oriented

    def _suppress(
        self, slot: int, rows: Indices, boxes: Floats, kinds: Indices, seen: Indices
    ) -> Indices:
        shapes = gaussians(self._oriented[slot, rows])

        def is_beaten(index: int) -> bool:
            rivals = shapes[:index][kinds[:index] == kinds[index]]
            return bool((probiou(shapes[index], rivals) > self._criteria.overlap).any())

        return np.array([index for index in seen if not is_beaten(index)][:MAX_DETECTIONS], np.intp)
