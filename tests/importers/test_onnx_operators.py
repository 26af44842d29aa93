"""Operators of each opset, against ONNX Runtime on the file as it was written."""

import numpy as np
import onnx
import onnxruntime
import pytest

from tests.support import onnx_files
from tests.support.networks import imported, outputs_of
from viewfinder.graph.precision import to_half

RANDOM = np.random.default_rng(0)
PICTURE = RANDOM.random((1, 3, 9, 8), np.float32)
WEIGHTS = {
    "w": RANDOM.normal(size=(3, 3, 2, 3)),
    "c": RANDOM.uniform(0.5, 2, 3),
    "d": RANDOM.normal(size=3),
    "twice": [1.0, 1, 2, 2],
    "odd": [1.0, 1, 1.5, 0.75],
    "none": np.zeros(0),
    "sizes": [1, 3, 12, 5],
    "pads": [0, 0, 1, 2, 0, 0, 0, 1],
    "rows": [1, -1, 8],
    "two": [2],
    "half": 0.5,
    "axis": 2,
    "grid": RANDOM.uniform(-1, 1, (1, 4, 5, 2)),
    "gain": RANDOM.normal(size=8),
    "place": [[0, 1, 2]],
    "row": np.ones((1, 8)),
}
BRANCHES = "then_branch = a () => (u) { u = Neg(x) }, else_branch = b () => (v) { v = Exp(x) }"
CASES = [
    (7, 'y = Upsample<mode="nearest", scales=[1.0, 1.0, 2.0, 2.0]>(x)'),
    (9, 'y = Upsample<mode="nearest">(x, twice)'),
    (9, "y = Slice<starts=[1], ends=[-1], axes=[2]>(x)"),
    (9, "y, i = TopK<k=2>(x)"),
    (9, "y = Pad<pads=[0,0,1,2,0,0,0,1], value=3.0>(x)"),
    (9, "a = Conv(x, w)  y = BatchNormalization<epsilon=0.1>(a, c, d, d, c)"),
    (10, "y = Clip<max=0.5>(x)"),
    (10, 'y = Resize<mode="linear">(x, twice)'),
    (10, "a, y = Split<axis=2, split=[4,5]>(x)"),
    (11, "y = Softmax(x)"),
    (11, "y = LogSoftmax<axis=3>(x)"),
    (11, "a = Squeeze<axes=[0]>(x)  y = Unsqueeze<axes=[2]>(a)"),
    (11, 'y = Resize<mode="linear">(x, none, none, sizes)'),
    (11, "y = ReduceSum<axes=[1], keepdims=0>(x)"),
    (12, 'y = Conv<auto_pad="SAME_UPPER", strides=[2,2]>(x, w, d)'),
    (12, 'y = Conv<auto_pad="SAME_LOWER", strides=[2,2]>(x, w)'),
    (12, 'y = MaxPool<auto_pad="SAME_UPPER", kernel_shape=[3,3], strides=[2,2]>(x)'),
    (12, "y = Dropout(x, half)"),
    (13, 'y = Resize<nearest_mode="floor">(x, "", odd)'),
    (13, "y = ScatterND(x, place, row)"),
    (13, "y = ConvTranspose<strides=[2,2]>(x, w)"),
    (13, "s = Shape(x)  z = ConstantOfShape(s)  y = Sub(z, x)"),
    (13, "a = Cast<to=11>(x)  b = Cast<to=7>(a)  y = Cast<to=1>(b)"),
    (14, "a = Reshape<allowzero=1>(x, rows)  y = HardSwish(a)"),
    (15, "y = BatchNormalization(x, c, d, d, c)"),
    (15, "s = Shape<start=-1>(x)  n = CastLike(s, x)  y = Div(x, n)"),
    (17, "k = Constant<value_floats=[2.5]>()  a = Mul(x, k)  y = Sub(a, half)"),
    (17, "y = LayerNormalization<epsilon=0.1>(x, gain, gain)"),
    (18, "y = ReduceMean(x, two)"),
    (18, "y = ReduceMax<keepdims=1>(x)"),
    (18, "a, b, y = Split<axis=3, num_outputs=3>(x)"),
    (18, "y = Mish(x)"),
    (19, "y = AveragePool<kernel_shape=[2,2], dilations=[1,1]>(x)"),
    (19, 'y = Resize<mode="linear", antialias=0>(x, "", "", sizes)'),
    (20, "y = Gelu(x)"),
    (21, "y = Pad(x, pads, half)"),
    # Those that no table names.
    (11, "y = Hardmax(x)"),
    (13, "y = LRN<size=3>(x)"),
    (13, 'y = Einsum<equation="bchw,bchv->bcwv">(x, x)'),
    (14, "a = Atan(x)  y = CumSum(a, axis)"),
    (13, "s = Size(x)  n = Cast<to=1>(s)  y = Div(x, n)"),
    (13, "s = NonZero(pads)  n = Cast<to=1>(s)  m = ReduceSum(n)  y = Mul(x, m)"),
    (16, "y = GridSample(x, grid)"),
    (20, 'y = GridSample<mode="linear">(x, grid)'),
    (20, 'y = Gelu<approximate="tanh">(x)'),
    (13, "a = Softmax(x)  n = IsNaN(a)  y = Where(n, half, a)"),
    (13, f"s = Size(x)  t = Greater(s, axis)  y = If<{BRANCHES}>(t)"),
    (13, f"s = Size(x)  t = Less(s, axis)  y = If<{BRANCHES}>(t)"),
    # Those that opset 17 cannot express.
    (19, 'a = Resize<mode="linear", antialias=1>(x, "", "", sizes)  y = ReduceMax(a, two)'),
    (21, "y = GroupNormalization<num_groups=1>(x, c, d)"),
]


@pytest.mark.parametrize(("opset", "body"), CASES)
def test_it_gives_the_same_values(tmp_path, opset, body):
    path = onnx_files.save(onnx_files.model(body, opset=opset, **WEIGHTS), tmp_path / "a.onnx")
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    [theirs] = onnxruntime.InferenceSession(path, options).run(None, {"x": PICTURE})
    network = imported("onnx", path)
    np.testing.assert_allclose(
        outputs_of(network, PICTURE * 255)[0], theirs, 1e-5, 1e-5, strict=True
    )
    to_half(network.model)
    onnx.checker.check_model(network.model, full_check=True)


def test_a_file_in_fp16_becomes_fp32(tmp_path):
    kernel = WEIGHTS["w"].astype(np.float16)
    made = onnx_files.model("y = Conv(x, w)", "float16[1,3,9,8]", result="float16", w=kernel)
    path = onnx_files.save(made, tmp_path / "a.onnx")
    [theirs] = onnxruntime.InferenceSession(path).run(None, {"x": PICTURE.astype(np.float16)})
    np.testing.assert_allclose(
        outputs_of(imported("onnx", path), PICTURE * 255)[0], theirs, atol=0.01
    )


def assert_runs_as_written(made, path, tolerance=1e-5):
    [theirs] = onnxruntime.InferenceSession(onnx_files.save(made, path)).run(None, {"x": PICTURE})
    network = imported("onnx", path)
    np.testing.assert_allclose(outputs_of(network, PICTURE * 255)[0], theirs, atol=tolerance)
    return {node.op_type for node in network.model.graph.node}


def test_functions_are_spelt_out(tmp_path):
    made = onnx_files.model("a = own.square(x)  y = own.square(a)")
    made.opset_import.add(domain="own", version=1)
    text = '<domain: "own", opset_import: ["": 17]> square (a) => (b) { b = Mul(a, a) }'
    made.functions.append(onnx.parser.parse_function(text))
    assert "Mul" in assert_runs_as_written(made, tmp_path / "a.onnx")


def test_onnx_runtimes_own_operators_pass_through(tmp_path):
    made = onnx_files.model("a = com.microsoft.QuickGelu(x)  y = Conv(a, w)", w=WEIGHTS["w"])
    made.opset_import.add(domain="com.microsoft", version=1)
    assert "QuickGelu" in assert_runs_as_written(made, tmp_path / "a.onnx")


@pytest.mark.parametrize("form", ["QDQ", "QOperator"])
def test_a_file_that_onnx_runtime_has_quantised(tmp_path, form):
    from onnxruntime import quantization

    class Pictures(quantization.CalibrationDataReader):
        left = iter([{"x": PICTURE}])

        def get_next(self):
            return next(self.left, None)

    body = "a = Conv(x, w, d)  b = Relu(a)  c = Conv(b, w)  y = Add(c, c)"
    made = onnx_files.model(body, w=WEIGHTS["w"], d=WEIGHTS["d"])
    made.graph.output[0].type.tensor_type.ClearField("shape")
    quantization.quantize_static(
        onnx_files.save(made, tmp_path / "floats.onnx"),
        path := tmp_path / "a.onnx",
        Pictures(),
        quant_format=quantization.QuantFormat[form],
        per_channel=True,
        reduce_range=True,
    )
    [exact] = onnxruntime.InferenceSession(tmp_path / "floats.onnx").run(None, {"x": PICTURE})
    operators = assert_runs_as_written(onnx.load(path), path, tolerance=0.03 * np.ptp(exact))
    assert ("QuantizeLinear" in operators) == (form == "QOperator")
