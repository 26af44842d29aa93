"""What the pipeline asks of a stage."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from ..core.objects import Objects
from ..runtime.contract import Criteria, Seconds, Slot

Memory = dict[str, Any]
"""What a stage remembers of one source. It is emptied when a frame does not follow the last."""


class Output(NamedTuple):
    """A stage's results for one batch."""

    objects: Sequence[Objects]  # for each slot
    invalid: Sequence[int]  # for each slot, the values that were not numbers, as after an overflow
    seconds: Seconds


class Stage(Protocol):
    """One model running on one `Stream` of a back end. Whoever made the stream closes it.

    Calls alternate between `submit` and `collect`. Between them, other stages may run.
    """

    name: str
    labels: tuple[str, ...]
    criteria: Criteria  # any thread may replace it; the next batch is submitted with it
    suppresses: bool  # whether the criteria's overlap counts
    remembers: bool  # whether it uses its memory, so that a frame must wait for the one before

    def submit(self, slots: Sequence[Slot], criteria: Criteria, memory: Memory) -> None:
        """Start on a batch, without waiting for the GPU. `memory` is of the first slot's source.

        A `Detector` takes as many slots as its engine does, with any regions. The other stages take
        one slot, of a whole frame.
        """

    def collect(self) -> Output:
        """Wait for the batch. Positions are in pixels of each slot's upright frame."""
