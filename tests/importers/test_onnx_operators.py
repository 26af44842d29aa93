"""Each operator that is restated, against ONNX Runtime on the file as it was written."""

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
    "gain": RANDOM.normal(size=8),
    "place": [[0, 1, 2]],
    "row": np.ones((1, 8)),
}
CASES = [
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
