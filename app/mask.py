"""Masks, which stay small until they are drawn or exported."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .frame import Bytes
from .geometry import Affine, Size


@dataclass(frozen=True, slots=True, eq=False)
class Mask:
    """A grid of certainties from 0 to 255, and where it lies in the upright frame."""

    grid: Bytes = field(repr=False)
    to_frame: Affine
    frame_size: Size

    def pixels(self) -> NDArray[np.bool_]:
        """A [height, width] array of the frame, true on the object."""
        return np.ascontiguousarray(self._columns().T)

    def to_json(self) -> dict[str, Any]:
        """COCO's compressed run-length form."""
        flat = self._columns().ravel()
        changes = np.flatnonzero(np.diff(flat, prepend=False))
        runs = np.diff([0, *changes, flat.size]).tolist()
        # From the fourth on, a run is written as its difference from the last of its kind.
        numbers = (run - runs[index - 2] if index > 2 else run for index, run in enumerate(runs))
        return {"size": list(self.frame_size[::-1]), "counts": "".join(map(_letters, numbers))}

    def _columns(self) -> NDArray[np.bool_]:
        import cv2  # slow to load, and a GPU needs it for nothing else

        # OpenCV counts from the first pixel's centre.
        to_columns = Affine(x0=0.5, y0=0.5).then(self.to_frame).then(Affine(0, 1, -0.5, 1, 0, -0.5))
        return (
            cv2.warpAffine(self.grid, np.reshape(to_columns, (2, 3)), self.frame_size[::-1]) > 127
        )


def _letters(number: int) -> str:
    """Five bits a letter, lowest first, with a sixth that says whether more follow."""
    letters, more = "", True
    while more:
        number, bits = divmod(number, 32)
        more = number != (-1 if bits & 16 else 0)
        letters += chr(48 + bits + 32 * more)
    return letters
