"""One TensorFlow node's view of the graph, in which pictures are NCHW."""

from typing import Any

from ..faults import Unsupported
from ..nhwc import NCHW, Sliding, laid_out
from ..walk import Layer
from .file import attribute


class NhwcLayer(Layer):
    def attribute(self, key: str, default: Any = None) -> Any:
        return attribute(self.node, key, default)

    def laid_out(self, place: int = 0, nchw: bool = False) -> str:
        return laid_out(self.graph, self.inputs[place], self.shape(place), nchw)

    def picture(self) -> str:
        if (layout := self.attribute("data_format", "NHWC")) != "NHWC":
            raise Unsupported(f"in {layout}")
        if len(self.shape()) != 4:
            raise Unsupported(f"on {len(self.shape())} dimensions")
        return self.laid_out(nchw=True)

    def sliding(self) -> Sliding:
        if (padding := self.attribute("padding")) not in ("SAME", "VALID"):
            raise Unsupported(f"with {padding} padding")
        strides, dilations = (self.pair(key) for key in ("strides", "dilations"))
        return Sliding(self.shape(), strides, padding == "SAME", dilations)

    def pair(self, key: str) -> tuple[int, int]:
        batch, down, across, channels = self.attribute(key) or [1] * 4
        if batch != 1 or channels != 1:
            raise Unsupported(f"with {key} across channels")
        return down, across

    def operands(self, count: int) -> tuple[list[str], bool]:
        """The first inputs in one layout, ready to broadcast, and whether that layout is NCHW."""
        shapes = [self.shape(place) for place in range(count)]
        if not any(value.is_nchw for value in self.inputs[:count]) or max(map(len, shapes)) > 4:
            return [self.laid_out(place) for place in range(count)], False
        operands = []
        for value, shape in zip(self.inputs, shapes, strict=False):
            padded = (1,) * (4 - len(shape)) + shape
            if len(shape) < 4:
                value = value._replace(tensor=self.graph.reshape(value.tensor, padded))
            operands.append(laid_out(self.graph, value, padded, nchw=True))
        return operands, True

    def axis(self, axis: int, nchw: bool) -> int:
        axis = range(len(self.shape()))[axis]
        return NCHW.index(axis) if nchw else axis
