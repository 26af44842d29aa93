"""Writing small TFLite files with Google's own schema classes, and running them on LiteRT."""

import flatbuffers
import numpy as np
import pytest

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
        """`output` is a shape or a tensor. `options` names a class, such as Conv2D."""
        code, operator = schema.OperatorCodeT(), schema.OperatorT()
        code.builtinCode = getattr(schema.BuiltinOperator, kind, schema.BuiltinOperator.CUSTOM)
        code.deprecatedBuiltinCode = min(code.builtinCode, 127)
        if code.builtinCode == schema.BuiltinOperator.CUSTOM:
            code.customCode, operator.customOptions = kind, list(custom or b"")
        if options:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, f"{options}Options")
            operator.builtinOptions = getattr(schema, f"{options}OptionsT")(**fields)
        self.last = output if isinstance(output, int) else self.tensor(output)
        operator.inputs, operator.outputs = list(inputs), [self.last]
        operator.opcodeIndex = len(self.model.operatorCodes)
        self.model.operatorCodes.append(code)
        self.graph.operators.append(operator)
        return self.last

    def save(self, path, outputs=None):
        self.graph.outputs, builder = outputs or [self.last], flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), b"TFL3")
        path.write_bytes(builder.Output())
        return path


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
