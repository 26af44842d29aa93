"""The reader of a TFLite file's first subgraph and packed texts. Nothing in them is trusted."""

import ast
import json
import zipfile
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import tflite
from numpy.typing import NDArray

from ...core.errors import ViewfinderError
from ...core.files import MAX_TEXT_BYTES
from ..faults import Damaged, blaming, read_model
from .dilation import with_dilations
from .folding import with_static_shapes
from .subgraph import Operator, Subgraph, Tensor, union, vector, within_limits

__all__ = ["Operator", "Subgraph", "Tensor", "packed_labels", "packed_metadata", "read_subgraph"]

MAX_OPERATORS = 10_000
MAX_OPERANDS = 100
_UNREADABLE = zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError


def _names(enumeration: type) -> dict[int, str]:
    return {number: name for name, number in vars(enumeration).items() if name[0] != "_"}


_OPERATORS, _OPTIONS, _TYPES = map(
    _names, (tflite.BuiltinOperator, tflite.BuiltinOptions, tflite.TensorType)
)


def read_subgraph(path: Path) -> Subgraph:
    content = read_model(path, "TFLite model")
    if content[4:8] != b"TFL3":
        raise ViewfinderError(f"{path} is no TFLite model, despite its name. Fetch the file again.")
    with blaming(str(path)):
        return with_static_shapes(with_dilations(_Reader(content).subgraph()))


def packed_labels(path: Path) -> str:
    """The text of the one label file that TFLite's metadata tools append as a zip archive."""
    return _packed_text(path, ".txt")


def packed_metadata(path: Path) -> dict[str, str]:
    """What Ultralytics appends as a zip archive, in the form of its ONNX exports' metadata.

    It is empty for any other file, and for metadata that is too long or cannot be read.
    """
    with suppress(*_UNREADABLE, SyntaxError, MemoryError, TypeError):
        text = _packed_text(path, "metadata.json")
        # Older exports hold Python's `str` of the dict. It is parsed, and never run.
        entries = json.loads(text) if text else ast.literal_eval(_packed_text(path, ".txt"))
        if isinstance(entries, dict):
            if isinstance(names := entries.get("names"), dict):  # JSON's keys are strings
                entries["names"] = {int(index): name for index, name in names.items()}
            return {str(key): str(value) for key, value in entries.items()}
    return {}


def _packed_text(path: Path, ending: str) -> str:
    with suppress(*_UNREADABLE), zipfile.ZipFile(path) as archive:
        texts = [member for member in archive.infolist() if member.filename.endswith(ending)]
        if texts and texts[0].file_size <= MAX_TEXT_BYTES:
            with archive.open(texts[0]) as file:
                return file.read(MAX_TEXT_BYTES).decode("utf-8-sig")
    return ""


class _Reader:
    def __init__(self, content: bytes) -> None:
        self._content = np.frombuffer(content, np.uint8)
        self._model = tflite.Model.GetRootAs(content)
        self._graph = self._item(self._model, "Subgraphs", 0)
        self._tensor = cache(self._read_tensor)

    def subgraph(self) -> Subgraph:
        if (count := self._graph.OperatorsLength()) > MAX_OPERATORS:
            raise Damaged(f"it has {count:,} operators, and the limit is {MAX_OPERATORS:,}")
        operators = tuple(self._operator(self._graph.Operators(index)) for index in range(count))
        ends = (
            tuple(map(self._tensor, self._numbers(self._graph, f))) for f in ("Inputs", "Outputs")
        )
        inputs, outputs = ends
        return Subgraph(inputs, outputs, operators)

    def _item(self, table: Any, field: str, index: int) -> Any:
        if not 0 <= index < getattr(table, f"{field}Length")():
            raise Damaged(f"it refers to number {index} of its {field.lower()}, which it lacks")
        return getattr(table, field)(index)

    def _numbers(self, table: Any, field: str) -> list[int]:
        if len(numbers := vector(table, field)) > MAX_OPERANDS:
            raise Damaged(f"a list has {len(numbers):,} entries, and the limit is {MAX_OPERANDS}")
        return list(numbers.tolist())

    def _operator(self, table: Any) -> Operator:
        code = self._item(self._model, "OperatorCodes", table.OpcodeIndex())
        kind = _OPERATORS.get(code.BuiltinCode(), f"operator {code.BuiltinCode()}")
        options = None
        if kind == "CUSTOM":
            kind = code.CustomCode()[:80].decode(errors="replace")
            options = vector(table, "CustomOptions")[:4096].tobytes()
        elif table.BuiltinOptionsType() and table.BuiltinOptionsType() in _OPTIONS:
            options = union(table.BuiltinOptions(), _OPTIONS[table.BuiltinOptionsType()])
        inputs = (None if n == -1 else self._tensor(n) for n in self._numbers(table, "Inputs"))
        outputs = tuple(map(self._tensor, self._numbers(table, "Outputs")))
        if not outputs:
            raise Damaged(f"a {kind} has no output")
        return Operator(kind, tuple(inputs), outputs, options)

    def _data(self, buffer: Any) -> NDArray[np.uint8]:
        """A buffer's bytes, which LiteRT's quantiser puts after the flatbuffer and not in it."""
        if (start := buffer.Offset()) <= 1:  # the schema's two ways of saying that there is none
            return vector(buffer, "Data")
        if (stop := start + buffer.Size()) > len(self._content):
            raise Damaged("it is cut short")
        return self._content[start:stop]

    def _read_tensor(self, number: int) -> Tensor:
        table = self._item(self._graph, "Tensors", number)
        name = (table.Name() or b"")[-120:].decode(errors="replace") or f"tensor {number}"
        shape = within_limits(name, tuple(self._numbers(table, "Shape")))
        dynamic = tuple(
            axis for axis, n in enumerate(self._numbers(table, "ShapeSignature")) if n < 0
        )
        data = self._data(self._item(self._model, "Buffers", table.Buffer()))
        steps = table.Quantization()
        quantised = vector(steps, "Scale"), vector(steps, "ZeroPoint")
        axis = steps.QuantizedDimension() if steps else 0
        kind = _TYPES.get(table.Type(), "unknown")
        return Tensor(number, name, shape, kind, data, *quantised, axis, table.Sparsity(), dynamic)
