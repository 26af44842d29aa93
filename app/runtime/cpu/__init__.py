"""The reference back end: ONNX Runtime, with operations in NumPy and OpenCV."""

import os

# Its official builds report to Microsoft unless this is set before they load.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
