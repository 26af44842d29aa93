"""ONNX files from ONNX's text form, among them `markers` in each layout of outputs."""

import numpy as np
import onnx
from onnx import numpy_helper

from .markers import LABELS


def model(body, image="float[1,3,9,8]", opset=17, metadata=(), result="float", **weights):
    """`body` leads from x to y."""
    header = f'<ir_version: 8, opset_import: ["": {opset}]>'
    made = onnx.parser.parse_model(f"{header} g ({image} x) => ({result}[] y) {{ {body} }}")
    for name, values in weights.items():
        values = np.asarray(values)
        values = values.astype(np.float32) if values.dtype == float else values
        made.graph.initializer.append(numpy_helper.from_array(values, name))
    onnx.helper.set_model_props(made, dict(metadata))
    return made


def save(made, path):
    path.write_bytes(made.SerializeToString())
    return path


_HEADS = {
    "yolov8": "y = Concat<axis=1>(centres, sides, chances)",
    "yolov5": """sure = ReduceMax<axes=[1]>(chances)
        columns = Concat<axis=1>(centres, sides, sure, chances)
        y = Transpose<perm=[0,2,1]>(columns)""",
    "end2end": """half = Div(sides, two)  low = Sub(centres, half)  high = Add(centres, half)
        sure = ReduceMax<axes=[1]>(chances)  best = ArgMax<axis=1>(chances)
        number = Cast<to=1>(best)  columns = Concat<axis=1>(low, high, sure, number)
        y = Transpose<perm=[0,2,1]>(columns)""",
}
YOLO_NOTES = {"names": str(dict(enumerate(LABELS))), "stride": "8"}


def markers(layout="yolov8", image="float[1,3,64,64]", metadata=(), gain=20, unit=1, bgr=False):
    """For 64 x 64 pictures, with white at 255 in uint8, else at 1. Boxes are in `unit` pixels."""
    white = 255 if image.startswith("uint8") else 1
    kernel = (2 * np.eye(3) - 1)[:, :: -1 if bgr else 1, None, None] * gain / 64 / white
    body = f"""real = Cast<to=1>(x)
        planes = Transpose<perm={[0, 3, 1, 2] if image.endswith("3]") else [0, 1, 2, 3]}>(real)
        logits = Conv<strides=[8,8]>(planes, kernel, bias)  cells = Sigmoid(logits)
        chances = Reshape(cells, flat)  {_HEADS[layout]}"""
    return model(
        body,
        image,
        metadata=metadata,
        kernel=np.tile(kernel, (8, 8)),
        bias=np.full(3, -0.7 * gain),
        flat=[1, 3, -1],
        two=2.0,
        centres=(np.mgrid[:8, :8][::-1].reshape(1, 2, 64) * 8 + 4) / unit,
        sides=np.full((1, 2, 64), 8 / unit),
    )


def constant(outputs, image="float[1,3,64,64]", metadata=(), more_inputs=()):
    """A network that gives these arrays, by name, whatever the picture."""
    body = "mean = ReduceMean<keepdims=0>(x)  nothing = Sub(mean, mean)  "
    body += "  ".join(f"{name} = Add(nothing, {name}_values)" for name in outputs)
    values = {f"{name}_values": np.float32(array) for name, array in outputs.items()}
    made = model(body, image, metadata=metadata, **values)
    del made.graph.output[:]
    for name, array in outputs.items():
        made.graph.output.append(onnx.helper.make_tensor_value_info(name, 1, np.shape(array)))
    made.graph.input.extend(onnx.helper.make_tensor_value_info(*one) for one in more_inputs)
    return made


def colours(side=16, gain=8):
    """A classifier whose logits are the means of red, green and blue."""
    body = "means = GlobalAveragePool(x)  flat = Flatten(means)  y = Gemm(flat, weights)"
    return model(body, f"float[1,3,{side},{side}]", weights=gain * np.eye(3))


def card(path, made, top="", network=""):
    """Saves the network, and a card for it at `path`. `top` are more lines before the tables."""
    name = save(made, path.with_suffix(".onnx")).name
    head = f'format = 1\nimporter = "onnx"\n{top}\nfiles.weights = "{name}"\n'
    path.write_text(f"{head}[network]\n{network}\n")
    return path
