"""What stays in FP32 in a transformer."""

import numpy as np

from tests.support import onnx_files
from tests.support.networks import imported
from viewfinder.graph.builder import layer_of
from viewfinder.graph.precision import full_precision_nodes

BODY = """
    features = Conv(x, kernel)  flat = Reshape(features, rows)
    tokens = Transpose<perm=[0,2,1]>(flat)

    mean = ReduceMean<axes=[-1]>(tokens)  centred = Sub(tokens, mean)  squares = Pow(centred, two)
    variance = ReduceMean<axes=[-1]>(squares)  safe = Add(variance, two)  spread = Sqrt(safe)
    normal = Div(centred, spread)

    query = MatMul(normal, square)  likeness = MatMul(query, flat)  attention = Softmax(likeness)
    mixed = MatMul(attention, tokens)  native = LayerNormalization(mixed, ones)

    offsets = MatMul(native, narrow)  places = Tanh(offsets)  grid = Reshape(places, plane)
    sampled = GridSample(features, grid)  again = Reshape(sampled, rows)

    hidden = MatMul(again, square)  active = Relu(hidden)  deep = MatMul(active, square)
    biased = Add(ones, deep)  last = Relu(biased)  codes = MatMul(last, narrow)  y = Sigmoid(codes)
"""


def test_only_normalisation_grids_and_box_arithmetic(tmp_path):
    random = np.random.default_rng(0)
    weights = {"kernel": (64, 3, 1, 1), "square": (64, 64), "narrow": (64, 2), "ones": (64,)}
    weights = {name: random.normal(size=shape) for name, shape in weights.items()}
    shapes = {"rows": [1, 64, 64], "plane": [1, 8, 8, 2], "two": 2.0}
    made = onnx_files.model(BODY, "float[1,3,8,8]", **weights, **shapes)
    model = imported("onnx", onnx_files.save(made, tmp_path / "a.onnx")).model
    in_full = full_precision_nodes(model)
    assert {layer_of(node) for node in model.graph.node if node.name in in_full} == {
        *("mean", "centred", "squares", "variance", "safe", "spread", "normal", "native"),
        *("offsets", "places", "grid", "sampled"),
        *("codes", "y", "output"),
    }
