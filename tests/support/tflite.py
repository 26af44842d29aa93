"""Writing small TFLite files with Google's own schema classes, and running them on LiteRT."""

from copy import deepcopy

import flatbuffers
import numpy as np
import onnx
import onnxruntime
import pytest

from viewfinder.graph.precision import to_half
from viewfinder.importers import Request
from viewfinder.importers.tflite import convert

schema = pytest.importorskip("ai_edge_litert.schema_py_generated")
from ai_edge_litert.interpreter import Interpreter  # noqa: E402


class Writer:
    def __init__(self, shape=(1, 9, 8, 3), dtype="float32", **quantisation):
        self.model, self.graph = schema.ModelT(), schema.SubGraphT()
        self.model.version, self.model.subgraphs = 3, [self.graph]
        self.model.buffers, self.model.operatorCodes = [schema.BufferT()], []
        self.graph.tensors, self.graph.operators = [], []
        self.last = self.tensor(shape, dtype, **quantisation)
        self.graph.inputs = [self.last]

    def tensor(self, shape, dtype="float32", scale=None, zero=0, axis=0):
        tensor = schema.TensorT()
        tensor.name, tensor.shape = f"t{len(self.graph.tensors)}", list(shape)
        tensor.type = getattr(schema.TensorType, str(dtype).upper())
        if scale is not None:
            steps = tensor.quantization = schema.QuantizationParametersT()
            steps.scale, steps.quantizedDimension = np.float32(scale).ravel(), axis
            steps.zeroPoint = np.full(steps.scale.size, zero, np.int64)
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1

    def constant(self, values, dtype="float32", shape=None, **quantisation):
        values, buffer = np.asarray(values, dtype), schema.BufferT()
        buffer.data = np.frombuffer(values.tobytes(), np.uint8)
        number = self.tensor(shape or values.shape, dtype, **quantisation)
        self.graph.tensors[number].buffer = len(self.model.buffers)
        self.model.buffers.append(buffer)
        return number

    def random(self, *shape):
        return self.constant(np.random.default_rng(len(self.graph.tensors)).normal(size=shape))

    def add(self, kind, inputs, output, options=None, custom=None, **fields):
        """`output` is a shape, a tensor or a list of tensors. `options` is as in Conv2D."""
        code, operator = schema.OperatorCodeT(), schema.OperatorT()
        code.builtinCode = getattr(schema.BuiltinOperator, kind, schema.BuiltinOperator.CUSTOM)
        code.deprecatedBuiltinCode = min(code.builtinCode, 127)
        if code.builtinCode == schema.BuiltinOperator.CUSTOM:
            code.customCode, operator.customOptions = kind, list(custom or b"")
        code.version = 2 if kind == "BROADCAST_TO" else 1  # LiteRT knows no first one of that
        if options:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, f"{options}Options")
            operator.builtinOptions = getattr(schema, f"{options}OptionsT")(**fields)
        output = self.tensor(output) if isinstance(output, tuple) else output
        operator.inputs, operator.outputs = list(inputs), np.ravel(output).tolist()
        self.last = operator.outputs[-1]
        operator.opcodeIndex = len(self.model.operatorCodes)
        self.model.operatorCodes.append(code)
        self.graph.operators.append(operator)
        return self.last

    def save(self, path, outputs=None):
        self.graph.outputs, builder = outputs or [self.last], flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), b"TFL3")
        path.write_bytes(builder.Output())
        return path


def ints(net, *values):
    return [net.constant(value, "int32") for value in values]


def sparse_convolution(filters=4):
    """Its kernel's layout has two blocks of two filters, whatever `filters` claims."""
    net = Writer()
    kernel = net.constant(np.arange(1, 9), shape=(filters, 1, 1, 3))
    sparsity = net.graph.tensors[kernel].sparsity = schema.SparsityParametersT()
    rows = schema.DimensionMetadataT(format=1, arraySegmentsType=1, arrayIndicesType=1)
    rows.arraySegments = schema.Int32VectorT([0, 1, 4])
    rows.arrayIndices = schema.Int32VectorT([1, 0, 1, 2])
    *outer, block = (schema.DimensionMetadataT(denseSize=size) for size in (2, 1, 1, 2))
    sparsity.traversalOrder, sparsity.blockMap = [0, 1, 2, 3, 4], [0]
    sparsity.dimMetadata = [*outer, rows, block]
    inputs = 0, net.add("DENSIFY", [kernel], (4, 1, 1, 3)), net.random(4)
    net.add("CONV_2D", inputs, (1, 9, 8, 4), "Conv2D", strideH=1, strideW=1)
    return net


def by_litert(path, image):
    litert = Interpreter(str(path))
    litert.allocate_tensors()
    litert.set_tensor(litert.get_input_details()[0]["index"], image)
    litert.invoke()
    return [litert.get_tensor(output["index"]) for output in litert.get_output_details()]


def in_floats(path):
    """A quantised file's network with nothing rounded, though each layer keeps to its range."""
    net = Writer()
    net.model = schema.ModelT.InitFromPackedBuf(path.read_bytes(), 0)
    net.graph, ranges, kinds = net.model.subgraphs[0], {}, schema.TensorType
    dtypes = {kinds.INT8: "i1", kinds.UINT8: "u1", kinds.INT32: "i4"}
    for number, tensor in enumerate(net.graph.tensors):
        steps, buffer = tensor.quantization, net.model.buffers[tensor.buffer]
        if steps is None or steps.scale is None or tensor.type not in dtypes:
            continue
        dtype, tensor.type, tensor.quantization = dtypes[tensor.type], kinds.FLOAT32, None
        if buffer.data is None:
            limits = np.iinfo(dtype)
            ranges[number] = ([limits.min, limits.max] - steps.zeroPoint) * steps.scale
        else:
            values = buffer.data.view(dtype).reshape(() if tensor.shape is None else tensor.shape)
            axis = steps.quantizedDimension if values.ndim > 1 else 0
            along = [-1 if index == axis else 1 for index in range(values.ndim)]
            values = (values - steps.zeroPoint.reshape(along)) * steps.scale.reshape(along)
            tensor.buffer = net.graph.tensors[net.constant(values)].buffer
    operators, net.graph.operators = net.graph.operators, []
    restatements = schema.BuiltinOperator.QUANTIZE, schema.BuiltinOperator.DEQUANTIZE
    for operator in operators:
        [output], code = operator.outputs.tolist(), net.model.operatorCodes[operator.opcodeIndex]
        shape = tuple(net.graph.tensors[output].shape)
        if max(code.builtinCode, code.deprecatedBuiltinCode) in restatements:
            net.add("ADD", [operator.inputs[0], net.constant(0)], [output], "Add")
        else:
            net.graph.operators.append(operator)
        if output in ranges:
            low, high = map(net.constant, ranges[output])
            [unbounded] = net.graph.operators[-1].outputs = [net.tensor(shape)]
            net.add("MINIMUM", [net.add("MAXIMUM", [unbounded, low], shape), high], output)
    return net


def converted(path, batch=1):
    return convert(lambda role: path, Request(batch=batch)).model


def run(model, images):
    """Pictures go in and come out as NHWC."""
    session = onnxruntime.InferenceSession(model.SerializeToString())
    outputs = session.run(None, {"image": images.transpose(0, 3, 1, 2).astype("f4")})
    return [output.transpose(0, 2, 3, 1) if output.ndim == 4 else output for output in outputs]


def by_us(path, images):
    return run(converted(path, len(images)), images)


def assert_valid_in_half(model):
    to_half(half := deepcopy(model))
    onnx.checker.check_model(half, full_check=True)


def with_dynamic_shapes(net):
    """A copy that states no side of what its built-in operators compute."""
    net = deepcopy(net)
    for operator in net.graph.operators:
        code = net.model.operatorCodes[operator.opcodeIndex]
        if not code.customCode and net.graph.tensors[operator.inputs[0]].sparsity is None:
            for tensor in (net.graph.tensors[number] for number in operator.outputs):
                tensor.shape, tensor.shapeSignature = ([n] * len(tensor.shape) for n in (1, -1))
    return net


def assert_matches_litert(net, path, batches=(1, 2)):
    """Also, that the graph can become FP16, and that its shapes could have been worked out."""
    net.save(path)
    images = np.random.default_rng(0).normal(0, 3, (2, *net.graph.tensors[0].shape[1:]))
    expected = [by_litert(path, image[None].astype("f4"))[0].astype("f4") for image in images]
    assert np.std(expected) > 0.01
    for batch in batches:
        [ours], theirs = by_us(path, images[:batch]), np.concatenate(expected[:batch])
        assert ours.shape == theirs.shape and ours.dtype == np.float32
        np.testing.assert_allclose(ours, theirs, rtol=1e-6, atol=1e-4)
    assert_valid_in_half(model := converted(path))
    assert converted(with_dynamic_shapes(net).save(path)) == model
