"""What became of one frame."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any

import numpy as np

from ..core.errors import ViewfinderError
from ..core.frame import Bytes, Frame
from ..core.geometry import Affine
from ..core.objects import Classification, Object, Objects

FORMAT = 1


@dataclass(frozen=True, slots=True, eq=False)
class Result:
    """Iterate over it for every `Object` found, or take one model's arrays from `objects`."""

    frame: Frame = field(repr=False)  # for the renderer; programs use `image`
    objects: dict[str, Objects]  # by model
    timings: dict[str, float]  # seconds a step, summed over the models; of a batch, its share
    latency: float  # seconds to `objects` from a live frame's arrival, or a file's frame's turn
    classifications: tuple[Classification, ...] = ()  # of the whole frame, each model's best first

    finished: float = field(default_factory=perf_counter, repr=False)

    @property
    def source(self) -> str:
        return self.frame.source

    @property
    def number(self) -> int:
        """From 0. A gap means that a live source's frames were dropped."""
        return self.frame.number

    @property
    def time(self) -> float:
        """Seconds since the source's first frame."""
        return self.frame.time

    @property
    def size(self) -> tuple[int, int]:
        """Width and height of the upright frame."""
        return self.frame.size

    def __iter__(self) -> Iterator[Object]:
        for objects in self.objects.values():
            yield from objects

    def __len__(self) -> int:
        return sum(map(len, self.objects.values()))

    def __bool__(self) -> bool:
        return True  # even with no objects, so that `while result := ...` goes on

    def image(self, channels: str) -> Bytes:
        """The upright frame as a new [height, width, 3] array, in "rgb" or "bgr" order."""
        from ..runtime.cpu.warp import sample_rgb

        if channels.lower() not in ("rgb", "bgr"):
            raise ViewfinderError(f"channels is {channels!r}. Use 'rgb' or 'bgr'.")
        rgb = sample_rgb(self.frame.on_host(), Affine(), self.size)
        return rgb if channels.lower() == "rgb" else np.ascontiguousarray(rgb[..., ::-1])

    def to_json(self) -> dict[str, Any]:
        """A line of `--results`."""
        line = {
            "format": FORMAT,
            "source": self.source,
            "frame": self.number,
            "time": round(self.time, 6),
            "size": list(self.size),
            "objects": [found.to_json() for found in self],
        }
        if self.classifications:
            line["classifications"] = [one.to_json() for one in self.classifications]
        return line
