"""Merging the objects of overlapping tiles into those of their frame.

Two boxes are one object if they agree on the part of the frame that both their tiles show. So the
half of a car that a seam has cut off matches the whole car, while a child in front of an adult
stays, though one box holds the other.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.boxes import iou
from ..core.frame import Floats
from ..core.geometry import Rect
from ..core.mask import joined
from ..core.objects import Objects

Indices = NDArray[np.intp]

_SAME = 0.5  # IoU, within the shared part
_NEAR = 0.01  # of a tile's side: a box that ends so near a seam has been cut by it
_BEYOND = 0.2  # of a twin's side


def merged(parts: Sequence[Objects], regions: tuple[Rect, ...], by_class: bool) -> Objects:
    """`parts` are the objects of those regions, the first of which is the whole frame."""
    found, (edges, inner) = _concatenated(parts), _edges(regions)
    owners = np.arange(len(parts)).repeat([*map(len, parts)])
    boxes, limits = found.boxes.T.copy(), inner.take(owners, 1)
    is_cut = np.asarray(((boxes[:2] < limits[:2]) | (boxes[2:] > limits[2:])).any(0))
    # With the classes side by side, one sweep finds the neighbours of each.
    offsets = found.classes * np.float64(2 * regions[0].width) if by_class else 0
    firsts, seconds = _neighbours(boxes[0] + offsets, boxes[2] + offsets)
    ours, theirs = edges.take(owners[firsts], 1), edges.take(owners[seconds], 1)
    starts = np.tile(np.maximum(ours[:2], theirs[:2]), (2, 1))
    ends = np.tile(np.minimum(ours[2:], theirs[2:]), (2, 1))
    clipped = (np.minimum(np.maximum(boxes.take(i, 1), starts), ends) for i in (firsts, seconds))
    are_same = (iou(*clipped) > _SAME) & (owners[firsts] != owners[seconds])
    firsts, seconds = firsts[are_same], seconds[are_same]
    pieces, twins = np.concatenate([firsts, seconds]), np.concatenate([seconds, firsts])
    is_cut[pieces[_goes_on(boxes.take(twins, 1), edges.take(owners[pieces], 1))]] = True

    order = np.lexsort((-found.scores, is_cut)).tolist()
    pairs = zip(firsts.tolist(), seconds.tolist(), strict=True)
    return _fused(found, _groups(order, [*pairs], is_cut.tolist()), is_cut)


@lru_cache(maxsize=64)
def _edges(regions: tuple[Rect, ...]) -> tuple[Floats, Floats]:
    """Each region's edges, and those beyond which a box touches a seam. Both are [4, regions]."""
    edges = np.array([(x, y, x + w, y + h) for x, y, w, h in regions], np.float32).T.copy()
    margins = _NEAR * (edges[2:] - edges[:2])
    inner = edges + np.concatenate([margins, -margins])
    beyond = np.array([[-np.inf], [-np.inf], [np.inf], [np.inf]], np.float32)
    return edges, np.where(edges == edges[:, :1], beyond, inner)


def _goes_on(twins: Floats, tiles: Floats) -> NDArray[np.bool_]:
    """Whether a twin reaches well beyond a tile, whose own box may stop short of the seam."""
    beyond = np.maximum(tiles[:2] - twins[:2], twins[2:] - tiles[2:])
    return np.asarray((beyond > _BEYOND * (twins[2:] - twins[:2])).any(0))


def _neighbours(lefts: NDArray[Any], rights: NDArray[Any]) -> tuple[Indices, Indices]:
    """The pairs of spans that overlap, which are far fewer than all pairs."""
    order = lefts.argsort()
    following = np.arange(1, len(order) + 1)
    counts = np.maximum(lefts[order].searchsorted(rights[order]) - following, 0)
    later = np.arange(counts.sum()) + (following + counts - counts.cumsum()).repeat(counts)
    return order.repeat(counts), order[later]


def _groups(order: list[int], pairs: list[tuple[int, int]], is_cut: list[bool]) -> list[list[int]]:
    """The boxes of each object, its leader first. Boxes lead in this `order`."""
    twins: list[list[int]] = [[] for _ in order]
    for first, second in pairs:
        twins[first].append(second)
        twins[second].append(first)
    groups, is_taken = [], [False] * len(order)
    for leader in order:
        if is_taken[leader]:
            continue
        group, is_taken[leader] = [leader], True
        # Where no tile shows the whole of an object, its pieces lead on to one another.
        for piece in group if is_cut[leader] else [leader]:
            for twin in twins[piece]:
                if not is_taken[twin]:
                    is_taken[twin] = True
                    group.append(twin)
        groups.append(group)
    return groups


def _concatenated(parts: Sequence[Objects]) -> Objects:
    first, names = parts[0], ("boxes", "scores", "classes", "keypoints", "corners")
    arrays: dict[str, Any] = {
        name: np.concatenate([getattr(part, name) for part in parts])
        for name in names
        if getattr(first, name) is not None
    }
    masks = None if first.masks is None else tuple(m for part in parts for m in part.masks or ())
    return replace(first, masks=masks, **arrays)


def _fused(found: Objects, groups: list[list[int]], is_cut: NDArray[np.bool_]) -> Objects:
    """Each group's leader with the best score among them, grown by the others if it is cut."""
    scores = found.scores.tolist()
    best = np.array([max(map(scores.__getitem__, group)) for group in groups], np.float32)
    order = np.argsort(-best, kind="stable")
    leaders = np.array([group[0] for group in groups], np.intp)[order]
    boxes, masks = found.boxes[leaders], [found.masks[n] for n in leaders] if found.masks else []
    keypoints, corners = (a if a is None else a[leaders] for a in (found.keypoints, found.corners))
    for row in np.flatnonzero(is_cut[leaders]).tolist():
        if len(group := groups[order[row]]) == 1:
            continue
        if corners is not None and found.corners is not None:
            corners[row] = _enclosing(found.corners[group].reshape(-1, 2))
        if keypoints is not None and found.keypoints is not None:
            pieces = found.keypoints[group]
            keypoints[row] = pieces[pieces[..., 2].argmax(0), np.arange(pieces.shape[1])]
        points = found.boxes[group].reshape(-1, 2) if corners is None else corners[row]
        boxes[row] = *points.min(0), *points.max(0)
        if found.masks:
            masks[row] = joined([found.masks[piece] for piece in group], boxes[row].tolist())
    return replace(
        found,
        boxes=boxes,
        scores=best[order],
        classes=found.classes[leaders],
        keypoints=keypoints,
        corners=corners,
        masks=None if found.masks is None else tuple(masks),
    )


def _enclosing(points: Floats) -> Floats:
    """The corners of the smallest oriented box around the points."""
    import cv2  # slow to load, and a GPU needs it for nothing else

    return np.asarray(cv2.boxPoints(cv2.minAreaRect(points)))
