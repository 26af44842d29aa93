"""Masks, which stay small until they are drawn or exported."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .frame import Bytes
from .geometry import Affine, Size


@dataclass(frozen=True, slots=True, eq=False)
class Mask:
    """An object's mask: a grid of confidences from 0 to 255, and its place in the upright frame.

    >>> with viewfinder.Pipeline("pose") as pose:
    ...     mask = pose("street.jpg")[0].mask
    """

    grid: Bytes = field(repr=False)
    to_frame: Affine
    frame_size: Size
    window: tuple[float, float, float, float] | None = None  # a box outside which it is cut off

    def pixels(self) -> NDArray[np.bool_]:
        """A [height, width] array of the frame, true on the object.

        >>> cut_out = image * mask.pixels()[..., None]
        """
        (left, strip), pixels = self._strip(), np.zeros(self.frame_size[::-1], bool)
        pixels[:, left : left + len(strip)] = strip.T
        return pixels

    def to_json(self) -> dict[str, Any]:
        """The mask in COCO's compressed run-length encoding.

        >>> mask.to_json()["size"]
        [994, 1768]
        """
        (left, strip), (width, height) = self._strip(), self.frame_size
        changes = left * height + np.flatnonzero(
            np.diff(strip.ravel(), prepend=False, append=False)
        )
        runs = np.diff(changes[changes < width * height], prepend=0, append=width * height).tolist()
        # From the fourth on, a run is written as its difference from the last of its kind.
        numbers = (run - runs[index - 2] if index > 2 else run for index, run in enumerate(runs))
        return {"size": list(self.frame_size[::-1]), "counts": "".join(map(_letters, numbers))}

    def _strip(self) -> tuple[int, NDArray[np.bool_]]:
        """The frame columns that the mask reaches: the first's index, and [columns, height]."""
        import cv2  # slow to load, and a GPU needs it for nothing else

        rows, columns = self.grid.shape
        corners = np.array([self.to_frame(x, y) for x in (0, columns) for y in (0, rows)])
        if self.window:  # a pixel is in it if its top left corner is
            corners = corners.clip(np.ceil(self.window[:2]), np.ceil(self.window[2:]))
        left, top = np.floor(corners.min(axis=0)).clip(0, self.frame_size).astype(int).tolist()
        right, bottom = np.ceil(corners.max(axis=0)).clip(0, self.frame_size).astype(int).tolist()
        strip = np.zeros((right - left, self.frame_size[1]), bool)
        if strip[:, top:bottom].size:
            # OpenCV counts from the first pixel's centre.
            turned = Affine(0, 1, -top - 0.5, 1, 0, -left - 0.5)
            to_patch = np.reshape(Affine(x0=0.5, y0=0.5).then(self.to_frame).then(turned), (2, 3))
            strip[:, top:bottom] = (
                cv2.warpAffine(self.grid, to_patch, (bottom - top, right - left)) > 127
            )
        return left, strip


def joined(pieces: Sequence[Mask], box: Sequence[float]) -> Mask:
    """The union of masks within a box, on cells of the first one's size. None may be turned."""
    import cv2  # slow to load, and a GPU needs it for nothing else

    (left, top, right, bottom), cell = box, pieces[0].to_frame
    to_frame = Affine.scaling(cell.xx, cell.yy, left - cell.xx, top - cell.yy)
    size = int((right - left) / cell.xx) + 3, int((bottom - top) / cell.yy) + 3
    to_cells = Affine.scaling(1 / cell.xx, 1 / cell.yy, 0.5 - left / cell.xx, 0.5 - top / cell.yy)
    # OpenCV counts from the first pixel's centre.
    maps = (Affine(x0=0.5, y0=0.5).then(piece.to_frame).then(to_cells) for piece in pieces)
    grids = [
        cv2.warpAffine(piece.grid, np.reshape(own, (2, 3)), size)
        for piece, own in zip(pieces, maps, strict=True)
    ]
    return Mask(np.max(grids, axis=0), to_frame, pieces[0].frame_size, (left, top, right, bottom))


def _letters(number: int) -> str:
    """Encode one number for COCO's RLE.

    Each letter holds five bits, lowest first, and a sixth that says whether more follow.
    """
    letters, more = "", True
    while more:
        number, bits = divmod(number, 32)
        more = number != (-1 if bits & 16 else 0)
        letters += chr(48 + bits + 32 * more)
    return letters


def runs_of(letters: str) -> list[int]:
    """The run lengths in COCO's compressed form. Raises ValueError if it is not that."""
    runs, number, shift = list[int](), 0, 0
    for code in (ord(letter) - 48 for letter in letters):
        if not 0 <= code < 64 or shift > 30:
            raise ValueError
        number, shift = number | (code & 31) << shift, shift + 5
        if not code & 32:
            number -= (code & 16) << shift - 4
            runs.append(number + (runs[-2] if len(runs) > 2 else 0))
            number = shift = 0
    if shift:
        raise ValueError
    return runs
