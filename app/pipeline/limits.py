"""Choosing which layers of a graph run in INT8, and the range that each keeps."""

from collections.abc import Callable, Sequence
from copy import deepcopy

import numpy as np
import onnx

from ..frame import Floats
from ..graph.probes import (
    PEAK,
    SAMPLE,
    add_peak,
    add_sample,
    extending,
    float_sizes,
    keep_comparable_outputs,
)
from ..graph.quantisation import STEPS, Quantiser, quantisable, quantise
from ..runtime.cpu.reference import batched, input_shape, run_graph
from .comparison import relative_errors

MOST_ERROR = 0.06  # of any output, relative to FP32
_TRIAL_BATCHES = 8
_SHARES_OF_PEAK = np.geomspace(1, 1 / 16, 33)


def choose_limits(
    model: onnx.ModelProto, rows: Sequence[Floats], report: Callable[[float], None]
) -> dict[str, float]:
    """As many nodes as keep the outputs within `MOST_ERROR`, the least disturbed first."""
    if not (rows and quantisable(model)):
        return {}
    batches = list(batched(rows, input_shape(model)[0]))
    limits = _best_limits(model, batches, lambda done: report(done / 3))
    trials = batches[:: -(-len(batches) // _TRIAL_BATCHES)]
    order = _by_noise(model, limits, trials)
    keep_comparable_outputs(model := deepcopy(model))
    references = list(run_graph(model, trials))

    def is_close(count: int) -> bool:
        quantise(copy := deepcopy(model), {name: limits[name] for name in order[:count]})
        errors = relative_errors(zip(references, run_graph(copy, trials), strict=True))
        return max(errors.values()) <= MOST_ERROR

    good, bad, count = 0, len(order) + 1, len(order)
    while bad - good > 1:
        report(1 - np.log(bad - good) / np.log(len(order) + 1) * 2 / 3)
        good, bad = (count, bad) if is_close(count) else (good, count)
        count = (good + bad) // 2
    return {name: limits[name] for name in order[:good]}


def _best_limits(
    model: onnx.ModelProto, batches: Sequence[Floats], report: Callable[[float], None]
) -> dict[str, float]:
    sources, sizes = {node.name: node.input[0] for node in quantisable(model)}, float_sizes(model)
    (probed := deepcopy(model)).graph.ClearField("output")
    with extending(probed, "probe") as graph:
        for tensor in set(sources.values()):
            add_peak(graph, PEAK + tensor, [tensor])
            add_sample(graph, SAMPLE + tensor, tensor, sizes[tensor])
    runs = []
    for outputs in run_graph(probed, batches):
        runs.append(outputs)
        report(len(runs) / len(batches))
    limits = {}
    for tensor in set(sources.values()):
        peak = max(run[PEAK + tensor].item() for run in runs)
        limits[tensor] = _least_error(np.concatenate([run[SAMPLE + tensor] for run in runs]), peak)
    return {name: limits[tensor] for name, tensor in sources.items()}


def _least_error(values: Floats, peak: float) -> float:
    """A narrower range has finer steps, but cuts off the rare large values."""
    values, limits = np.abs(values), max(peak, 1e-12) * _SHARES_OF_PEAK

    def error(limit: float) -> float:
        step = np.float32(limit / STEPS)
        return float(np.square(np.minimum(np.rint(values / step), STEPS) * step - values).sum())

    return float(min(limits, key=error))


def _by_noise(
    model: onnx.ModelProto, limits: dict[str, float], batches: Sequence[Floats]
) -> list[str]:
    """By how much rounding changes each node's own result. One graph runs all of them both ways."""
    (probed := deepcopy(model)).graph.ClearField("output")
    with extending(probed, "probe") as graph:
        quantiser = Quantiser(model, graph)
        for node in quantisable(model):
            attributes = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
            inputs = quantiser.inputs_of(node, limits[node.name])
            noise = graph.node("Sub", graph.node(node.op_type, *inputs, **attributes), *node.output)
            powers = (graph.node("ReduceSumSquare", x, keepdims=0) for x in (noise, *node.output))
            graph.output(node.name + ":noise", [], graph.node("Div", *powers))
    runs = list(run_graph(probed, batches))
    return sorted(limits, key=lambda name: np.nansum([run[name + ":noise"] for run in runs]))
