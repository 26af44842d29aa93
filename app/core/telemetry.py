"""ONNX Runtime without its telemetry: the official builds report to Microsoft by default."""

import os
from typing import Any


def opt_out() -> None:
    """Call it before ONNX Runtime is imported."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def import_onnxruntime() -> Any:
    opt_out()
    import onnxruntime

    return onnxruntime
