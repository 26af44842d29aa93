"""Results as Parquet, with a row for each object. Every file has the same columns."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ..core.scene import Scene

FORMAT = 1
_GROUP_ROWS = 20_000
_EDGES = "left", "top", "right", "bottom"
_NAMED = [("model", pa.string()), ("label", pa.string()), ("class", pa.int32())]
_POINTS = pa.list_(pa.list_(pa.float64()))
SCHEMA = pa.schema(
    [
        ("source", pa.string()),
        ("frame", pa.int64()),
        ("time", pa.float64()),
        ("width", pa.int32()),
        ("height", pa.int32()),
        *_NAMED,
        ("score", pa.float64()),
        ("box", pa.struct([(edge, pa.float64()) for edge in _EDGES])),
        ("track", pa.int64()),
        ("keypoints", _POINTS),
        ("corners", _POINTS),
        ("mask", pa.string()),
        ("classifications", pa.list_(pa.struct([*_NAMED, ("score", pa.float64())]))),
        ("extras", pa.string()),
    ],
    metadata={"viewfinder.format": str(FORMAT)},
)
_COLUMNS = set(SCHEMA.names)


class ParquetResults:
    def __init__(self, path: Path) -> None:
        self._file = path.open("wb")  # so that a failure is an OSError with its number
        self._writer = pq.ParquetWriter(self._file, SCHEMA, compression="zstd")
        self._rows: list[dict[str, Any]] = []

    def __call__(self, result: Scene) -> None:
        self._rows += _rows_of(result.to_json())
        if len(self._rows) >= _GROUP_ROWS:
            self._flush()

    def close(self) -> None:
        with self._file, self._writer:
            self._flush()

    def _flush(self) -> None:
        rows, self._rows = self._rows, []
        if rows:
            self._writer.write_table(pa.Table.from_pylist(rows, SCHEMA))


def _rows_of(line: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Of a line of `--results`. A class of the whole frame is a row with no box."""
    source = line["source"].encode(errors="backslashreplace").decode()  # a name may not be UTF-8
    frame = {"source": source, "frame": line["frame"], "time": line["time"]}
    frame["width"], frame["height"] = line["size"]
    for one in line.get("classifications", ()):
        yield frame | one
    for found in line["objects"]:
        row = frame | found | {"box": tuple(found["box"])}
        if "mask" in found:
            row["mask"] = found["mask"]["counts"]
        if extras := found.keys() - _COLUMNS:
            row["extras"] = json.dumps({name: found[name] for name in sorted(extras)})
        yield row
