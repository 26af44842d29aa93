"""Darknet's layers, each a small function, with the defaults of AlexeyAB's parser.c."""

from collections.abc import Callable
from typing import Any

from ...graph.builder import GraphBuilder
from .cfg import MAX_NUMBER, Section
from .network import Feature, Network
from .weights import Slot
from .yolo import yolo

ACTIVATIONS: dict[str, Callable[[GraphBuilder, str], str]] = {
    "linear": lambda graph, x: x,
    "leaky": lambda graph, x: graph.node("LeakyRelu", x, alpha=0.1),
    "relu": lambda graph, x: graph.node("Relu", x),
    "logistic": lambda graph, x: graph.node("Sigmoid", x),
    "swish": lambda graph, x: graph.node("Mul", x, graph.node("Sigmoid", x)),
    "mish": lambda graph, x: graph.node("Mul", x, graph.node("Tanh", graph.node("Softplus", x))),
}


def strides(section: Section) -> tuple[int, int]:
    """The vertical and horizontal strides of a convolution or a pool."""
    both = section.integer("stride", 1)
    return section.integer("stride_y", both), section.integer("stride_x", both)


def _output_sides(feature: Feature, size: int, padding: int, section: Section) -> tuple[int, int]:
    down, across = strides(section)
    spare = padding - size
    return (feature.height + spare) // down + 1, (feature.width + spare) // across + 1


def convolutional(net: Network, section: Section) -> Feature:
    source, graph = net.previous(section), net.graph
    filters, groups = section.integer("filters", 1), section.integer("groups", 1)
    if source.channels % groups or filters % groups:
        raise section.error(
            "groups", f"groups={groups} must divide {source.channels} inputs and {filters} filters."
        )
    size, dilation = section.integer("size", 1), section.integer("dilation", 1)
    dilation = dilation if size > 1 else 1
    padding = section.integer("padding", 0, least=0)
    padding = size // 2 if section.flag("pad") else padding
    height, width = _output_sides(source, size, 2 * padding, section)
    if dilation > 1 and 2 * padding != size - 1:
        raise section.error("dilation", "dilation needs an odd size and pad=1.")
    slot = Slot(
        layer=f"layer {net.index} ([convolutional], line {section.line} of the cfg)",
        shape=(filters, source.channels // groups, size, size),
        normalised=section.flag("batch_normalize") | section.flag("cbn"),
        kernel_name=graph.name("kernel"),
        bias_name=graph.name("bias"),
    )
    net.slots.append(slot)
    tensor = graph.node(
        "Conv",
        *(source.tensor, slot.kernel_name, slot.bias_name),
        kernel_shape=[size, size],
        strides=strides(section),
        pads=[padding * dilation] * 4,
        dilations=[dilation] * 2,
        group=groups,
    )
    activate = section.choice("activation", "logistic", ACTIVATIONS)
    return Feature(activate(graph, tensor), filters, height, width)


def maxpool(net: Network, section: Section) -> Feature:
    source = net.previous(section)
    size = section.integer("size", section.integer("stride", 1))
    padding = section.integer("padding", size - 1, least=0)  # of both sides together
    before, after = padding // 2, padding - padding // 2
    if after >= size:
        raise section.error("padding", f"padding={padding} is too much for size={size}.")
    height, width = _output_sides(source, size, padding, section)
    # Padding that no window reaches is left out, which keeps the usual 2 x 2 pool on fast kernels.
    down, across = strides(section)
    below = max(0, (height - 1) * down + size - source.height - before)
    right = max(0, (width - 1) * across + size - source.width - before)
    tensor = net.graph.node(
        "MaxPool",
        source.tensor,
        kernel_shape=[size, size],
        strides=[down, across],
        pads=[before, before, below, right],
    )
    return Feature(tensor, source.channels, height, width)


def route(net: Network, section: Section) -> Feature:
    sources = net.referred(section, "layers")
    groups, group = section.integer("groups", 1), section.integer("group_id", 0, least=0)
    if group >= groups:
        raise section.error("group_id", f"group_id={group} must be less than groups={groups}.")
    parts = []
    for source in sources:
        if source.shape[1:] != sources[0].shape[1:]:
            raise section.error("layers", f"cannot join {sources[0]} to {source}. Check layers=.")
        share, rest = divmod(source.channels, groups)
        if rest:
            raise section.error(
                "groups", f"groups={groups} must divide {source.channels} channels."
            )
        start, stop = share * group, share * (group + 1)
        parts.append(
            net.graph.slice(source.tensor, 1, start, stop) if groups > 1 else source.tensor
        )
    channels = sum(source.channels for source in sources) // groups
    return sources[0]._replace(tensor=net.graph.concat(parts, axis=1), channels=channels)


def shortcut(net: Network, section: Section) -> Feature:
    """A sum with the previous layer's channels. Those that only one side has get no term."""
    source, graph = net.previous(section), net.graph
    total = source.tensor
    for other in net.referred(section, "from"):
        if other.shape[1:] != source.shape[1:]:
            raise section.error(
                "from", f"cannot add {other} to {source}: heights and widths must be equal."
            )
        term = other.tensor
        if other.channels > source.channels:
            term = graph.slice(term, 1, 0, source.channels)
        if other.channels < source.channels:
            shared = graph.node("Add", graph.slice(total, 1, 0, other.channels), term)
            total = graph.concat(
                [shared, graph.slice(total, 1, other.channels, source.channels)], 1
            )
        else:
            total = graph.node("Add", total, term)
    activate = section.choice("activation", "linear", ACTIVATIONS)
    return source._replace(tensor=activate(graph, total))


def upsample(net: Network, section: Section) -> Feature:
    source, graph = net.previous(section), net.graph
    factor, gain = section.integer("stride", 2), section.number("scale", 1)
    tensor = graph.repeat_pixels(source.tensor, factor)
    if gain != 1:
        tensor = graph.times(tensor, gain)
    return Feature(tensor, source.channels, source.height * factor, source.width * factor)


def dropout(net: Network, section: Section) -> Feature:
    return net.previous(section)


def custom(net: Network, section: Section) -> Feature:
    """Translate a layer that a plugin has added."""
    from ..custom import Layer, Operand, add_custom

    def operands(*features: Feature) -> list[Operand]:
        return [(feature.tensor, (1, *feature.shape)) for feature in features]

    def attribute(key: str, default: Any) -> Any:
        if isinstance(default, int):
            return section.integer(key, int(default), least=-MAX_NUMBER)
        if isinstance(default, list | tuple):
            return section.numbers(key) if section.text(key, "") else default
        return (section.number if isinstance(default, float) else section.text)(key, default)

    layer = Layer(
        operands(net.previous(section)),
        attribute,
        lambda key: operands(*net.referred(section, key)),
    )
    tensor, shape = add_custom(net.graph, "darknet", section.kind, layer)
    if len(shape) != 4 or shape[0] != 1:
        raise section.error("", f"its plugin gives {list(shape)}. Make that [1, channels, h, w].")
    return Feature(tensor, *shape[1:])


LAYERS: dict[str, Callable[[Network, Section], Feature]] = {
    layer.__name__: layer
    for layer in (convolutional, maxpool, route, shortcut, upsample, dropout, yolo)
}
