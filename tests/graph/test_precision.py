import numpy as np
import onnx
import onnxruntime
from onnx.reference import ReferenceEvaluator

from tests.support import opencv
from tests.support.matching import relative_error
from viewfinder.graph.builder import GraphBuilder
from viewfinder.graph.precision import HALF, to_half
from viewfinder.importers import Request
from viewfinder.importers.darknet import convert


def test_a_real_network_in_half_precision_stays_close(tiny, photos):
    model = convert(lambda role: tiny.with_suffix(f".{role}"), Request()).model
    feed = {"image": opencv.tensor(photos[:1], (416, 416))}
    full = onnxruntime.InferenceSession(model.SerializeToString()).run(None, feed)
    to_half(model)
    onnx.checker.check_model(model, full_check=True)
    half = onnxruntime.InferenceSession(model.SerializeToString()).run(None, feed)
    kernels = [tensor for tensor in model.graph.initializer if "/kernel" in tensor.name]
    assert {tensor.data_type for tensor in kernels} == {HALF}
    assert all(0 < relative_error(*pair) < 5e-3 for pair in zip(half, full, strict=True))


def squared_and_scaled_back(full_precision):
    graph = GraphBuilder("overflow")
    with graph.layer("square", full_precision):
        square = graph.node("Mul", graph.input("x", [1]), "x")
        graph.node("Div", square, graph.constant(300), output="y")
    graph.output("y", [1])
    to_half(graph.model)
    with np.errstate(over="ignore"):
        return ReferenceEvaluator(graph.model).run(None, {"x": np.float32([300])})[0]


def test_marked_layers_stay_in_full_precision():
    assert squared_and_scaled_back(full_precision=False) == np.inf
    assert squared_and_scaled_back(full_precision=True) == 300


def test_weights_beyond_half_precision_keep_their_layer_in_full():
    graph = GraphBuilder("large")
    graph.node("Mul", graph.input("x", [1]), graph.constant(1e6), output="y")
    graph.output("y", [1])
    to_half(graph.model)
    assert ReferenceEvaluator(graph.model).run(None, {"x": np.float32([2])})[0] == 2e6
