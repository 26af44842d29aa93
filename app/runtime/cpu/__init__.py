"""The reference back end: ONNX Runtime, with operations in NumPy and OpenCV."""

from ...core import telemetry

telemetry.opt_out()
