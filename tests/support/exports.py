"""Files from the makers' own exporters, which the scripts in tests/references leave in .cache."""

import numpy as np
import pytest

from .data import KEPT
from .matching import rows

EXPORTS = KEPT / "exports"


def export(name):
    """Its model's path, and what its maker found with it."""
    if not (found := EXPORTS / name / "found.npz").exists():
        pytest.skip("needs the makers' exports: see docs/testing.md")
    return next(found.parent.glob("model.[ot]*")), np.load(found)


def assert_same(result, theirs, pixels=0.01):
    """`theirs` are a maker's arrays. We clip boxes, and drop those that lie off the frame."""
    [objects], found = result.objects.values(), theirs["found"].copy()
    clipped = found[:, :4].clip(0, result.size * 2)
    is_seen = (clipped[:, 2:] > clipped[:, :2]).all(axis=1)
    if "corners" not in theirs:
        found[:, :4] = clipped
    distances = np.abs(found[is_seen, None] - rows(result)).max(axis=2)
    assert len(objects) == is_seen.sum() >= 5 and distances.min(axis=1).max() < pixels
    twins = distances.argmin(axis=1)
    for name in {"keypoints", "corners"} & {*theirs}:
        ours = getattr(objects, name)[twins, :, : theirs[name].shape[2]]
        np.testing.assert_allclose(ours, theirs[name][is_seen], atol=pixels)
    if "masks" in theirs:
        ours, masks = np.array([objects.masks[n].pixels() for n in twins]), theirs["masks"][is_seen]
        print(f"masks' IoU {(share := (ours & masks).sum() / (ours | masks).sum()):.3f}")
        assert share > 0.95  # seeded logits are near 0, where a grid's 256 levels show
