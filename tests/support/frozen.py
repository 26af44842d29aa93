"""Small frozen graphs, written node by node."""

import lzma

import numpy as np
from tensorboardX.proto import graph_pb2, types_pb2

from .data import REFERENCES

SSDS = "ssd-v1-2017", "ssd-v1-2019", "ssdlite-v2-2022"


def seeded_ssd(name, folder):
    """One that the detection API exported: see references/export_ssd.py."""
    path = folder / "frozen_inference_graph.pb"
    path.write_bytes(lzma.decompress((REFERENCES / f"{name}.pb.xz").read_bytes()))
    return path


class Frozen:
    def __init__(self, shape=(1, 4, 4, 3), dtype=types_pb2.DT_FLOAT):
        self.graph = graph_pb2.GraphDef()
        image = self.graph.node.add(name="image", op="Placeholder")
        image.attr["dtype"].type = dtype
        for side in shape:
            image.attr["shape"].shape.dim.add(size=side)

    def add(self, name, kind, *inputs, **attributes):
        node = self.graph.node.add(name=name, op=kind, input=inputs)
        for key, value in attributes.items():
            if isinstance(value, list):
                node.attr[key].list.i[:] = value
            else:
                node.attr[key].s = value.encode()
        return self

    def constant(self, name, values, shape=None):
        values = np.asarray(values)
        tensor = self.graph.node.add(name=name, op="Const").attr["value"].tensor
        is_whole = values.dtype.kind == "i"
        tensor.dtype = types_pb2.DT_INT32 if is_whole else types_pb2.DT_FLOAT
        (tensor.int_val if is_whole else tensor.float_val).extend(values.ravel().tolist())
        for side in values.shape if shape is None else shape:
            tensor.tensor_shape.dim.add(size=side)
        return self

    def save(self, path):
        path.write_bytes(self.graph.SerializeToString())
        return path
