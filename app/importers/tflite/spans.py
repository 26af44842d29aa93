"""Which places along each axis the slicing operators keep."""

from collections.abc import Sequence
from typing import Any

from ..faults import Damaged, Unsupported
from .subgraph import Shape


def strided_spans(
    shape: Shape, options: Any, starts: Sequence[int], stops: Sequence[int], steps: Sequence[int]
) -> tuple[list[range], Shape]:
    """What a STRIDED_SLICE keeps of each axis, and its shape once axes are added and dropped."""
    if options.Offset():
        raise Unsupported("with offsets for ends")
    spans, sides = list[range](), list[int]()

    def keep_whole(count: int) -> None:
        whole = shape[len(spans) : len(spans) + max(count, 0)]
        spans.extend(map(range, whole))
        sides.extend(whole)

    for place, (start, stop, step) in enumerate(zip(starts, stops, steps, strict=True)):
        first = None if options.BeginMask() >> place & 1 else start
        last = None if options.EndMask() >> place & 1 else stop
        if options.EllipsisMask() >> place & 1:
            later = sum(not options.NewAxisMask() >> n & 1 for n in range(place + 1, len(starts)))
            keep_whole(len(shape) - len(spans) - later)
        elif options.NewAxisMask() >> place & 1:
            sides.append(1)
        elif options.ShrinkAxisMask() >> place & 1:
            index = range(shape[len(spans)])[first or 0]
            spans.append(range(index, index + 1))
        else:
            spans.append(range(shape[len(spans)])[first:last:step])
            sides.append(len(spans[-1]))
    keep_whole(len(shape))
    return spans, tuple(sides)


def sized_spans(shape: Shape, starts: Sequence[int], sizes: Sequence[int]) -> list[range]:
    """What a SLICE keeps of each axis. A size of -1 reaches to the end."""
    spans = []
    for side, start, size in zip(shape, starts, sizes, strict=True):
        stop = side if size == -1 else start + size
        if not 0 <= start < stop <= side:
            raise Damaged(f"it takes {start} to {stop} of an axis of {side}")
        spans.append(range(start, stop))
    return spans


def split_lengths(side: int, count: int, given: Sequence[int] = ()) -> list[int]:
    """The lengths of a split's parts: equal, or those given, of which -1 takes the rest."""
    lengths = [side - sum(given) - 1 if n == -1 else n for n in given] or [side // count] * count
    if len(lengths) != count or sum(lengths) != side or min(lengths) < 1:
        raise Damaged(f"it splits an axis of {side} into {lengths}")
    return lengths
