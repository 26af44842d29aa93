"""Where the slots of a batch lie in their frames, and the graph for each size of batch."""

from collections.abc import Mapping, Sequence

from ..core.geometry import Affine, Rect
from ..runtime.contract import (
    BatchedStep,
    CapturedGraph,
    FirstSlots,
    Steps,
    Stream,
    batch_sizes,
)


def in_frame(to_region: Affine, region: Rect) -> Affine:
    """A map into a region, made into one into that region's frame."""
    xx, xy, x0, yx, yy, y0 = to_region
    return Affine(xx, xy, x0 + region.left, yx, yy, y0 + region.top)


class BatchGraphs:
    """The same steps, captured for each size of batch."""

    def __init__(
        self, stream: Stream, max_batch: int, steps: Mapping[str, Sequence[BatchedStep]]
    ) -> None:
        self._graphs = {
            size: stream.capture(
                {name: Steps(FirstSlots(one, size) for one in own) for name, own in steps.items()}
            )
            for size in batch_sizes(max_batch)
        }

    def launch(self, slots: int) -> CapturedGraph:
        """Launch the smallest that holds so many, and return it."""
        graph = next(graph for size, graph in self._graphs.items() if size >= slots)
        graph.launch()
        return graph
